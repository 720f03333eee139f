import errno

import pytest

from petseg import InputError
from petseg.files.output import staged_folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(folder, error=None, **options):
    with staged_folder(folder, **options) as scratch:
        (scratch / "result.json").write_text("new")
        if error:
            raise error


@pytest.fixture
def earlier(tmp_path):
    for name in ("result.json", "levels", "notes"):
        (tmp_path / name).write_text("old")
    return tmp_path


def test_an_earlier_result_is_replaced_only_when_asked_and_other_files_stay(earlier):
    with pytest.raises(InputError, match="--overwrite"):
        write(earlier, overwrite=False)
    assert set(contents(earlier).values()) == {"old"}
    write(earlier, overwrite=True, replaces=["levels"])
    assert contents(earlier) == {"result.json": "new", "notes": "old"}


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_loses_nothing(earlier, code):
    before = contents(earlier)
    for folder in (earlier, earlier / "new" / "deeper"):
        with pytest.raises(InputError, match=r"Cannot write to .*: the cause"):
            write(folder, OSError(code, "the cause"), overwrite=True)
    assert contents(earlier) == before


def test_a_file_in_place_of_the_folder_is_refused(earlier):
    with pytest.raises(InputError, match="Cannot write"):
        write(earlier / "notes", overwrite=True)
    assert (earlier / "notes").read_text() == "old"
