"""Organs, references and names on a real whole-body scan."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import petseg
from benchmarks.organ_accuracy import POINTS, with_ball
from petseg import NormalOrgan
from petseg.files.images import read_mask
from petseg.files.tables import read_table
from petseg.lesion.regions import holds, voxels_at
from petseg.lesion.settings import Settings
from petseg.measures.reference import measure_reference, reference_region
from petseg.organs.aorta import aorta_on_ct
from petseg.workflows.lesions.candidate_list import accepted_requests


@pytest.fixture(scope="module")
def body(shared):
    return petseg.read_volume(shared / "data" / "dicom" / "sarcoma-001")


def organ_at(volume, point):
    return petseg.name_organs(volume).labels.full()[voxels_at(volume.grid, [point])][0]


def between(volume, low_mm, high_mm):
    z = volume.grid.axes_lps()[0]
    return volume.crop((slice(*np.searchsorted(z, [low_mm, high_mm])), *(slice(0, n) for n in volume.grid.shape[1:])))


def test_the_organs_are_named_and_the_tumour_is_not(body):
    expected = [
        NormalOrgan.BRAIN,
        NormalOrgan.HEART,
        NormalOrgan.KIDNEYS,
        NormalOrgan.KIDNEYS,
        NormalOrgan.BLADDER,
        NormalOrgan.LIVER,
        0,
    ]
    assert [organ_at(body, point) for point in POINTS.values()] == expected


def test_unit_storage_order_and_missing_voxels_change_nothing(body):
    flip = np.diag([1.0, -1, -1, 1])
    flip[1:3, 3] = np.array(body.grid.shape[1::-1]) - 1
    voxels = 700 * body.voxels[::-1, ::-1]
    voxels[:, :3] = np.nan
    other = petseg.Volume(voxels, petseg.Grid(body.grid.shape, body.grid.ijk_to_lps @ flip), "Bq/ml", body.source)
    first, second = (petseg.name_organs(each).labels.full() for each in (body, other))
    assert np.count_nonzero(first != second[::-1, ::-1]) < 0.01 * np.count_nonzero(first)


def test_noise_in_the_air_is_not_taken_for_the_body(body):
    hazy = body.like(np.maximum(body.voxels, np.random.default_rng(0).uniform(0, 0.06, body.grid.shape)), body.unit)
    assert organ_at(hazy, POINTS["bladder"]) == NormalOrgan.BLADDER


def test_lesions_in_and_against_organs_stay_candidates(body):
    centers = POINTS["liver"], (45, -15, -245), (26, 20, -653)
    for center in centers:
        body, _ = with_ball(body, center, 26, 9)
    open_rows = [each for each in petseg.find_lesions(body) if not each.normal]
    rows = [next(each for each in open_rows if holds(each.region, center)) for center in centers]
    assert rows[0].place == "liver" and all(each.region.volume_ml < 30 for each in rows)
    findings = petseg.segment_scan(body, [petseg.accept_candidate(each) for each in rows])
    assert not any(each.contour.overlaps(petseg.name_organs(body).labels) for each in findings.lesions)
    liver = reference_region(body.grid, "liver", petseg.place_references(body)["liver"])
    assert body.voxels[liver.window][liver.voxels].max() < 3.5


def test_a_spleen_far_above_the_liver_stays_a_candidate(body):
    spleen = petseg.name_organs(body).region(NormalOrgan.SPLEEN)
    diseased = body.like(np.where(spleen.full(), 3 * body.voxels, body.voxels), body.unit)
    counted = petseg.accept_all(diseased, petseg.find_lesions(diseased), preset="lymphoma").labels() > 0
    assert counted[(spleen.full() > 0) & (diseased.voxels >= 4)].mean() > 0.9


def test_one_press_counts_an_organ_as_it_was_shown(body):
    (kidneys,) = (each for each in petseg.find_lesions(body) if each.normal == "kidneys")
    findings = petseg.segment_scan(body, [petseg.accept_candidate(kidneys)])
    assert np.array_equal(findings.labels(), kidneys.region.full())
    assert findings.lesions[0].request.name == "kidneys" and "kidneys" not in findings.uncounted.normal_ml
    points = kidneys.region.points_lps()
    parts = petseg.split_lesion(body, findings.lesions[0], points[[points[:, 0].argmin(), points[:, 0].argmax()]])
    assert np.array_equal(sum(part.mask for part in parts), kidneys.region.full())


def test_nothing_is_named_in_thighs_a_phantom_or_with_another_tracer(body, shared):
    other_tracer = replace(body, source=replace(body.source, tracer="Ga-68 DOTATATE"))
    for volume in (
        between(body, -900, -715),
        petseg.read_volume(shared / "data" / "dicom" / "nema-phantom"),
        other_tracer,
    ):
        organs = petseg.name_organs(volume)
        assert not organs.labels.voxels.any() and [flag.code for flag in organs.flags] == ["no_organs"]
        assert petseg.place_references(volume) == {}


def test_no_reference_is_placed_with_its_organ_out_of_view(body):
    assert petseg.place_references(between(body, -900, -500)) == {}
    assert "liver" not in petseg.place_references(between(body, -300, 0))


def test_from_the_scan_to_a_report_with_no_click(body, shared, petseg_cli, tmp_path):
    scan = shared / "data" / "dicom" / "sarcoma-001"
    assert petseg_cli("find", scan, "--out", tmp_path).status == 0
    names = [row.cells["normal"] for row in read_table(tmp_path / "candidates.csv", ["normal"]).rows]
    assert [names.count(name) for name in ("brain", "heart", "kidneys", "bladder")] == [1] * 4
    assert np.array_equal(read_mask(tmp_path / "organs.nii.gz").voxels, petseg.name_organs(body).labels.full())
    options = "--candidates", tmp_path, "--accept", "all", "--preset", "lymphoma", "--references"
    assert petseg_cli("lesion", scan, *options, "--out", tmp_path / "out").status == 0
    result = json.loads((tmp_path / "out" / "result.json").read_text())
    assert max(result["lesions"], key=lambda each: each["mtv_ml"])["name"].startswith("left thigh")
    assert result["references"]["liver"]["mean"] == pytest.approx(1.87, rel=0.1)
    assert (
        0.55 < result["references"]["blood_pool"]["mean"] / measure_reference(body, "liver", POINTS["liver"]).mean < 1
    )
    parts_ml = result["totals"]["mtv_ml"], result["uncounted"]["volume_ml"], *result["uncounted"]["normal_ml"].values()
    assert sum(parts_ml) == pytest.approx((body.voxels >= 4).sum() * body.grid.voxel_ml)


def test_the_aorta_is_found_on_a_real_ct_from_any_start_near_it(shared):
    ct, aorta = (
        petseg.read_volume(shared / "data" / "dicom" / "breast-planning", prefer="ct"),
        np.array([11, -230, -23]),
    )
    for shift in np.random.default_rng(0).uniform(-14, 14, (6, 2)):
        assert aorta_on_ct(ct, aorta + np.append(shift, 0)) == pytest.approx(aorta, abs=4)
    assert aorta_on_ct(ct, np.array([-70, -215, -23])) is None  # In the lung.


@pytest.mark.parametrize("seed", range(4))
def test_a_small_lesion_on_the_bladders_wall_is_not_taken_for_its_blur(body, seed):
    rng, organs = np.random.default_rng(seed), petseg.name_organs(body)
    urine = body.grid.lps_of(np.argwhere((organs.labels.full() == NormalOrgan.BLADDER) & (body.voxels >= 4)))
    way = rng.normal(size=3)
    way /= np.linalg.norm(way)
    changed, ball = with_ball(body, urine[(urine @ way).argmax()] + 5 * way, 17, rng.uniform(6, 12))
    assert (petseg.name_organs(changed).labels.full()[ball] > 0).mean() < 0.5


@pytest.mark.parametrize(
    ("center", "diameter_mm", "suv"), [((20, 20, -615), 90, 18), ((20, 20, -605), 110, 15), ((20, 85, -680), 40, 28)]
)
def test_a_large_or_very_hot_mass_against_the_bladder_is_not_taken_for_it(body, center, diameter_mm, suv):
    changed, ball = with_ball(body, center, diameter_mm, suv)
    assert (petseg.name_organs(changed).labels.full()[ball & (body.voxels < 4)] > 0).mean() < 0.1


def test_a_liver_that_is_hot_throughout_is_no_reference(body):
    liver = ndimage.gaussian_filter(petseg.name_organs(body).region(NormalOrgan.LIVER).full().astype(float), 1)
    diseased = body.like(body.voxels * (1 + 1.2 * liver).astype(np.float32), body.unit)
    assert NormalOrgan.LIVER in petseg.name_organs(diseased).diseased
    assert list(petseg.place_references(diseased)) == ["blood_pool"]


def test_a_saved_row_that_is_now_part_of_an_organ_never_counts_the_whole_organ(body, tmp_path):
    (bladder,) = (each for each in petseg.find_lesions(body) if each.normal == "bladder")
    top = bladder.region.like(bladder.region.voxels & (body.voxels[bladder.region.window] > 0.9 * bladder.max))
    petseg.save_candidates(body, [replace(bladder, normal="", region=top), replace(bladder, normal="")], tmp_path)
    assert len(accepted_requests(body, tmp_path, None, Settings())[0]) == 1
    assert len(accepted_requests(body, tmp_path, [2], Settings())[0]) == 1
    with pytest.raises(petseg.InputError, match=r"Candidate 1 .* part of a normal organ"):
        accepted_requests(body, tmp_path, [1], Settings())
