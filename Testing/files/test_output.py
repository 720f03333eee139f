import errno
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from petseg import Grid, InputError, Volume
from petseg.files.images import write_image
from petseg.files.output import staged_file, staged_folder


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


@pytest.mark.parametrize(
    ("name", "command"),
    [("levels.nii.gz", "lesion F --point 0 0 0"), ("mu.nii.gz", "heart F"), ("mask.nii.gz", "dynamic a.nii --mask F")],
)
def test_an_input_is_never_replaced_by_its_own_result(petseg_cli, tmp_path, name, command):
    (tmp_path / name).write_text("mine")
    words = [tmp_path / name if word == "F" else word for word in command.split()]
    result = petseg_cli(*words, "--out", tmp_path, "--overwrite")
    assert (result.status, contents(tmp_path)) == (2, {name: "mine"})
    assert "is an input" in result.err


def test_a_file_in_place_of_the_folder_is_refused(earlier):
    with pytest.raises(InputError, match="Cannot write"):
        write(earlier / "notes", overwrite=True)
    assert (earlier / "notes").read_text() == "old"


def test_a_file_that_another_program_holds_is_refused_before_anything_is_replaced(earlier, monkeypatch):
    def as_on_windows(source, target, replace=Path.replace):
        if Path(target).name == "levels":
            raise PermissionError(errno.EACCES, "in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with (
        pytest.raises(InputError, match="levels, which may be open"),
        staged_folder(earlier, overwrite=True) as scratch,
    ):
        for name in ("result.json", "notes", "levels"):
            (scratch / name).write_text("new")
    assert contents(earlier) == dict.fromkeys(("result.json", "levels", "notes"), "old")


@pytest.mark.parametrize("inner", ["", "new"])
def test_a_kill_in_mid_write_loses_nothing_and_the_next_run_clears_up(earlier, inner):
    killed = """import os, pathlib, sys
from petseg.files.output import staged_folder
with staged_folder(pathlib.Path(sys.argv[1]), overwrite=True) as scratch:
    (scratch / "result.json").write_text("half")
    os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", killed, earlier / inner]).returncode == 9
    assert (earlier / "result.json").read_text() == "old"
    assert list(earlier.rglob(".petseg-*"))
    write(earlier / inner, overwrite=True)
    assert not list(earlier.rglob(".petseg-*"))


def test_files_staged_at_once_in_one_folder_all_arrive(tmp_path):
    with staged_file(tmp_path / "a", overwrite=False) as first, staged_file(tmp_path / "b", overwrite=False) as second:
        first.write_text("1")
        second.write_text("2")
    assert contents(tmp_path) == {"a": "1", "b": "2"}


@pytest.mark.parametrize(
    "words", ["export a.nii --nifti loop/b.nii", "batch cases.csv --out loop", "find a.nii --out loop"]
)
def test_an_output_under_a_link_to_itself_is_refused(petseg_cli, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    write_image(Volume(np.ones((4, 4, 4), np.uint8), Grid.axial((4, 4, 4), 2), "SUVbw"), Path("a.nii"))
    Path("cases.csv").write_text("id,image,x0,y0,z0,x1,y1,z1\na,a.nii,0,0,0,9,9,9")
    Path("loop").symlink_to("loop")
    done = petseg_cli(*words.split())
    assert (done.status, done.err[:12]) == (2, "Cannot write")
