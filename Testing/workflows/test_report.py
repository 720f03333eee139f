"""The lesion report: its CT, its names and what it says once."""

import numpy as np
import pytest
from PIL import Image

import petseg
from made_dicom import CT_GRID, PET_GRID, ball, bq_per_suv, ct_series, pet_series, save
from petseg.files.images import write_image
from petseg.reports import overlay
from petseg.reports.overlay import three_planes
from scans import spheres

MARK = "--box", -25, -25, -22, 25, 25, 22, "--method", "t50"
AIRWAY = np.where(ball(CT_GRID, 5), -1000, 40)
ROW_PIXELS = 300


@pytest.fixture
def scan(tmp_path):
    save(pet_series((1 + 7 * ball(PET_GRID, 10)) * bq_per_suv()), tmp_path / "scan" / "pet")
    return tmp_path / "scan"


def shows_airway_in_contour(folder):
    """The CT's row is the last, and the middle of its axial view lies in the airway."""
    pixels = np.array(Image.open(folder / "overlay.png"))
    axial = pixels[-ROW_PIXELS:, :ROW_PIXELS]
    has_contour = (axial == (220, 40, 40)).all(axis=-1).any()
    return len(pixels) > 2 * ROW_PIXELS and has_contour and axial[150, 150].max() == 0 and axial[150, 175].min() > 100


@pytest.mark.parametrize("is_named", [False, True])
def test_a_contour_is_drawn_on_the_ct(petseg_cli, scan, tmp_path, is_named):
    save(ct_series(voxels=AIRWAY), ct := tmp_path / "planning" if is_named else scan / "ct")
    assert petseg_cli("lesion", scan, *MARK, *(("--ct", ct) if is_named else ()), "--out", tmp_path / "out").status == 0
    assert shows_airway_in_contour(tmp_path / "out")


@pytest.mark.parametrize(
    ("tags", "cause"), [({"FrameOfReferenceUID": "1.2.3.4"}, "frames of reference"), ({"PatientID": "B"}, "patient")]
)
def test_an_unrelated_ct_is_never_shown(petseg_cli, scan, tmp_path, tags, cause):
    save(ct_series(voxels=AIRWAY, **tags), scan / "ct")
    assert petseg_cli("lesion", scan, *MARK, "--out", tmp_path / "out").status == 0
    assert not shows_airway_in_contour(tmp_path / "out")
    refused = petseg_cli("lesion", scan, *MARK, "--ct", scan / "ct", "--out", tmp_path / "named")
    assert (refused.status, cause in refused.err, (tmp_path / "named").exists()) == (2, True, False)


def test_a_damaged_ct_costs_no_result_and_a_pet_is_no_ct(petseg_cli, scan, tmp_path):
    slices = ct_series(voxels=AIRWAY)
    save(slices[:10] + slices[12:], scan / "ct")
    assert petseg_cli("lesion", scan, *MARK, "--out", tmp_path / "out").status == 0
    assert "The CT is not shown. A slice is missing" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "is not a CT" in petseg_cli("lesion", scan, *MARK, "--ct", scan / "pet", "--out", tmp_path / "named").err


def test_lesions_are_named_in_order_and_the_method_is_stated_once(petseg_cli, tmp_path):
    volume, _ = spheres(((-35, 0, 0), 24, 8), ((35, 0, 0), 18, 12))
    write_image(volume, image := tmp_path / "two.nii")
    command = "lesion", image, "--point", -35, 0, 0, "--point", 35, 0, 0, "--method", "t50", "--out", tmp_path / "out"
    assert "number of names, 1" in petseg_cli(*command, "--name", "Primary").err
    assert petseg_cli(*command, "--name", "Primary", "--name", "Node").status == 0
    lesions = petseg.load_findings(tmp_path / "out").lesions
    assert [(each.request.name, each.shape.centroid_lps[0] > 0) for each in lesions] == [("Primary", 0), ("Node", 1)]
    assert (tmp_path / "out" / "report.html").read_text("utf-8").count("50 % of maximum") == 1


def test_an_unsigned_image_is_drawn_in_grey():
    volume = spheres(((0, 0, 0), 24, 8))[0]
    volume = volume.like((100 * volume.voxels).astype(np.uint16))
    pixels = np.array(three_planes(volume, [], (0, 0, 0), 80, (volume.voxels.max(), 0)))
    assert pixels[150, 150, 0] < 60 < 200 < pixels[150, 40, 0]


def test_the_key_wraps_above_a_narrow_picture():
    colours = overlay.RED, overlay.GREEN, overlay.VIOLET
    outlines = [overlay.Outline(None, colour, f"Reference regions {n}") for n, colour in enumerate(colours)]
    picture = overlay.captioned(Image.new("RGB", (200, 10)), [], outlines)
    assert set(colours) <= {colour for _, colour in picture.getcolors(2**16)}
