import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from PIL import Image
from scipy import ndimage

import petseg
from petseg import Box, InputError, LesionRequest, Settings
from petseg.base.block import Block
from petseg.base.source import Source
from petseg.files.images import read_image, write_image
from petseg.reports.overlay import captioned, three_planes
from petseg.workflows.lesions.findings import gather_findings
from petseg.workflows.lesions.segmenting import drawn_lesion, side_by_side, with_contour
from scans import dice, spheres, storages, stored_as

FHMC, T50, SUV4 = Settings("fhmc"), Settings("t50"), Settings("suv4")
APART, TRUTHS = spheres(((-35, 0, 0), 24, 8), ((35, 10, -10), 18, 12))
APART = replace(APART, source=Source("P1", series_uid="1.2", weight_kg=70, height_cm=170, sex="F"))
BOXES = [Box((-35, 0, 0), (50,) * 3), Box((35, 10, -10), (44,) * 3)]
EMPTY = Box((0, -35, 35), (24,) * 3)
TOUCHING, PAIR = spheres(((-12, 0, 0), 20, 7), ((16, 0, 0), 32, 12))
BOTH = Box((0, 0, 0), (84, 56, 56))


def test_totals_sum_the_metabolic_regions():
    findings = petseg.segment_scan(APART, [LesionRequest(box, FHMC) for box in BOXES])
    avid = findings.labels("metabolic") > 0
    assert 0 < avid.sum() < np.count_nonzero(findings.labels())
    assert findings.totals.mtv_ml == pytest.approx(avid.sum() * 0.027)
    assert findings.totals.tlg == pytest.approx(APART.voxels[avid].sum() * 0.027)
    assert findings.totals.dmax_mm == pytest.approx(np.linalg.norm((70, 10, 10)), abs=1)
    assert [dice(findings.labels() == label, truth) > 0.9 for label, truth in enumerate(TRUTHS, 1)] == [True, True]


def test_no_voxel_counts_twice():
    half = Box.from_corners((-60, -25, -25), (-35, 25, 25))
    findings = petseg.segment_scan(APART, [LesionRequest(box, SUV4) for box in (half, BOXES[0], BOXES[0])])
    whole = petseg.segment_lesion(APART, BOXES[0], "suv4")
    assert findings.totals.mtv_ml == pytest.approx(whole.uptake.mtv_ml)
    assert findings.totals.tlg == pytest.approx(whole.uptake.tlg)
    assert [answer.found for answer in findings.answers] == [True, True, False]
    assert [answer.flags[-1].code for answer in findings.answers[1:]] == ["overlap", "overlap"]


def test_a_reference_region_on_a_lesion_is_refused():
    with pytest.raises(InputError, match="liver region overlaps Lesion 1"):
        petseg.segment_scan(APART, [LesionRequest(BOXES[0], T50)], {"liver": (-15, 0, 0)})


@pytest.mark.parametrize("settings", [Settings(), FHMC, T50])
def test_not_this_and_an_exclusion_take_a_hot_neighbour_away(settings):
    for correction in ({"not_this": ((20, 3, 0),)}, {"excluded": (Box.from_corners((-1, -50, -50), (60, 50, 50)),)}):
        lesion = petseg.segment_request(TOUCHING, LesionRequest(Box((-8, 0, 0), (56,) * 3), settings, **correction))
        assert dice(lesion.mask, PAIR[0]) > 0.85


@pytest.mark.parametrize("settings", [Settings(), T50])
def test_splitting_gives_each_of_two_touching_lesions(settings):
    whole = petseg.segment_request(TOUCHING, LesionRequest(BOTH, settings))
    labels = gather_findings(TOUCHING, petseg.split_lesion(TOUCHING, whole, [(-10, 2, 0), (18, 0, 3)])).labels()
    assert min(dice(labels == label, truth) for label, truth in enumerate(PAIR, 1)) > 0.85


def test_one_hill_is_split_halfway_between_the_points():
    volume, _ = spheres(((0, 0, 0), 15, 9), noise=0)
    whole = petseg.segment_lesion(volume, Box((0, 0, 0), (40,) * 3), "t50")
    first, second = gather_findings(volume, petseg.split_lesion(volume, whole, [(-4, 0, 0), (4, 0, 0)])).lesions
    assert first.volume_ml == second.volume_ml == pytest.approx(whole.volume_ml / 2)


def test_hand_edits_are_measured_and_only_avid_additions_join_the_metabolic_region():
    lesion = petseg.segment_lesion(APART, BOXES[0], "fhmc")
    assert with_contour(APART, lesion, Block.of(lesion.mask, APART.grid)) is lesion
    grown = with_contour(APART, lesion, Block.of(ndimage.binary_dilation(lesion.mask), APART.grid))
    assert grown.edited
    assert grown.volume_ml > 1.3 * lesion.volume_ml
    assert grown.uptake.mtv_ml == lesion.uptake.mtv_ml
    joined = with_contour(APART, lesion, Block.of(lesion.mask | TRUTHS[1], APART.grid))
    assert joined.uptake.mtv_ml > lesion.uptake.mtv_ml + 2
    assert joined.uptake.max == APART.voxels.max()
    assert not with_contour(APART, lesion, Block.of(lesion.mask * 0, APART.grid)).found


def test_a_painted_lesion_is_stored_as_drawn_by_hand(tmp_path):
    painted = drawn_lesion(APART, Block.of(TRUTHS[0], APART.grid), "Mine")
    assert painted.uptake.mean == pytest.approx(APART.voxels[TRUTHS[0]].mean())
    petseg.save_findings(APART, gather_findings(APART, [painted]), tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["lesions"][0]["method"] == "drawn by hand"
    (loaded,) = petseg.load_findings(tmp_path).lesions
    assert (loaded.method, loaded.uptake, loaded.flags) == ("drawn by hand", painted.uptake, ())


def test_side_by_side_says_why_a_method_cannot_run():
    results = side_by_side(replace(APART, unit="counts"), LesionRequest(BOXES[0]), ["t42", "t50", "suv4"])
    assert results["t42"].volume_ml > results["t50"].volume_ml
    assert "SUVbw" in str(results["suv4"])


@pytest.fixture
def saved(tmp_path):
    requests = [
        LesionRequest(EMPTY, SUV4),
        LesionRequest(BOXES[0], FHMC, "<b>Node</b> é"),
        LesionRequest(BOXES[1], T50),
    ]
    findings = petseg.segment_scan(APART, requests, {"liver": (0, 30, 30)})
    petseg.save_findings(APART, findings, tmp_path)
    return findings


def test_a_saved_read_opens_whole(saved, tmp_path):
    loaded = petseg.load_findings(tmp_path)
    assert (loaded.totals, loaded.references, loaded.source) == (saved.totals, saved.references, saved.source)
    for before, after in zip(saved.answers, loaded.answers, strict=True):
        assert (after.request, after.uptake, after.flags, after.shape) == (
            before.request,
            before.uptake,
            before.flags,
            before.shape,
        )
    np.testing.assert_array_equal(loaded.labels("metabolic"), saved.labels("metabolic"))
    stored = json.loads((tmp_path / "result.json").read_text())
    assert [(each["label"], each["box_number"]) for each in stored["lesions"]] == [(1, 2), (2, 3)]
    assert stored["lesions"][0]["rules"]["mean"] == "FHMC 0/2"


def test_the_report_stands_alone_and_keeps_text_as_text(saved, tmp_path):
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Node&lt;/b&gt; é" in report
    assert "<b>" not in report
    assert report.count("src=") == report.count('src="data:image/png') == 5  # MIP, liver and three boxes.
    assert all(text in report for text in ("SULpeak", "fuzzy levels 2", petseg.__version__))


def test_stale_damaged_and_later_results_are_refused(saved, tmp_path):
    result, mask = tmp_path / "result.json", read_image(tmp_path / "mask.nii.gz")
    text = result.read_text()
    for spoiled, cause in (
        (text.replace('"format_version": 1', '"format_version": 2'), "later PETSeg"),
        (text.replace('"box"', '"bx"'), "damaged"),
        (text[:100], "damaged"),
        (text.replace('"sex": "F"', '"sex": -1'), "damaged"),
        (text.replace('"scan_date": ""', '"scan_date": NaN'), "damaged"),
    ):
        result.write_text(spoiled)
        with pytest.raises(InputError, match=cause):
            petseg.load_findings(tmp_path)
    result.write_text(text)
    added = mask.voxels.copy()
    added[0, 0, 0] = 3
    for edited in (mask.voxels * (mask.voxels == 1), added, np.roll(mask.voxels, 1, axis=0)):
        write_image(mask.like(edited), tmp_path / "mask.nii.gz")
        with pytest.raises(InputError, match="stale"):
            petseg.load_findings(tmp_path)


def test_a_mask_that_another_program_turned_and_scaled_is_the_same_mask(saved, tmp_path):
    mask, mirror = read_image(path := tmp_path / "mask.nii.gz"), np.diag([-1.0, 1, 1, 1])
    mirror[0, 3] = mask.grid.shape[2] - 1
    grid = petseg.Grid(mask.grid.shape, mask.grid.ijk_to_lps @ mirror)
    write_image(petseg.Volume(0.996 * mask.voxels[..., ::-1] + 1e-5, grid), path)
    np.testing.assert_array_equal(petseg.load_findings(tmp_path).labels(), mask.voxels)
    report = petseg.export_structures(tmp_path, nrrd=tmp_path / "out.nrrd")
    volumes_ml = [np.count_nonzero(mask.voxels == label) * grid.voxel_ml for label in (1, 2)]
    assert [each.before_ml for each in report.structures] == pytest.approx(volumes_ml)


@given(storages)
def test_pictures_show_the_patients_left_on_the_right_however_the_scan_is_stored(storage):
    volume, _ = spheres(((30, 0, 30), 20, 9), spacing_mm=6, shape=(20, 20, 20), noise=0)
    picture = np.asarray(three_planes(stored_as(volume, storage), [], (0, 0, 0), 120, (9, 0), pixels=120))
    coronal = picture[:, 124:244, 0]
    assert coronal[30, 90] < 40
    assert min(coronal[30, 30], coronal[90, 90]) > 200


def test_a_caption_spells_out_the_letters_that_its_font_lacks():
    picture = Image.new("RGB", (300, 1))
    assert captioned(picture, ["Läsion, β × 2"]) == captioned(picture, ["Lasion, beta x 2"])


@pytest.mark.parametrize("method", ["fhmc", "hmc", "t42", "a50", "nestle"])
def test_a_method_that_outlines_plain_noise_says_that_it_is_faint(method):
    flagged = [
        "faint" in [flag.code for flag in petseg.segment_lesion(APART, box, method).flags] for box in (EMPTY, BOXES[0])
    ]
    assert flagged == [True, False]


def test_a_contour_of_the_whole_body_is_refused():
    volume, _ = spheres(((0, 0, 0), 300, 6), spacing_mm=10, shape=(36, 36, 36))
    with pytest.raises(InputError, match="14 litres"):
        petseg.segment_lesion(volume, Box((0, 0, 0), (340,) * 3), "t50")


def test_accepting_all_says_when_no_organ_was_set_aside():
    findings = petseg.accept_all(APART, petseg.find_lesions(APART), settings=T50)
    assert [flag.code for flag in findings.flags] == ["unreviewed", "no_organs"]
