"""An option that could change nothing is refused by name, before any file is read."""

import pytest


@pytest.mark.parametrize(
    ("command", "idle"),
    [
        ("lesion a.nii --markups a.mrk.json --out out", "--ras"),
        ("lesion a.nii --candidates found --accept all --out out", "--ras"),
        ("find a.nii --out out", "--ras"),
        ("measure a.nii --mask m.nii --out out", "--ras"),
        ("heart a.nii --out out", "--ras"),
        ("dynamic a.nii --mask m.nii --out out", "--ras"),
        ("batch masks.csv --out out", "--ras"),
        ("export m.nii --nifti out.nii", "--same-frame"),
        ("export m.nii --reference ct --transform a.tfm --nifti out.nii", "--same-frame"),
        ("lesion a.nii --point 0 0 0 --method t42 --out out", "--add-left-out"),
        ("lesion a.nii --references --out out", "--method t42"),
        *(
            ("lesion a.nii --no-lesion --out out", idle)
            for idle in ("--method auto", "--preset lymphoma", "--looseness 0", "--side-by-side", "--confirm")
        ),
    ],
)
def test_an_idle_option_is_refused(petseg_cli, tmp_path, monkeypatch, command, idle):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "masks.csv").write_text("id,image,mask\n1,a.nii,m.nii\n")
    done = petseg_cli(*command.split(), *idle.split())
    assert (done.status, idle.split()[0] in done.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["masks.csv"]
