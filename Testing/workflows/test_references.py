import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import petseg
from bodies import with_balls
from made_dicom import ACTIVITY, pet_series, save
from petseg.files.images import write_image
from petseg.phantoms.whole_body import AORTA_LPS, LIVER_LPS, whole_body_phantom
from scans import stored_as

RIGHT = {"liver": LIVER_LPS, "blood_pool": AORTA_LPS}
HEART, BLADDER, BRAIN, KIDNEY, LUNG = (25, -30, 95), (0, -15, -330), (0, 5, 440), (-62, 50, -110), (-78, 5, 150)


@cache
def body():
    return whole_body_phantom((0, 0, 0, 0)).volume


def quiet_body():
    """No organ reaches SUV 4, so none has to be named for a score to be given."""
    return replace(body(), voxels=np.minimum(body().voxels, 3.5))


def doubts(scan, references):
    flags = petseg.segment_scan(scan, [], references).flags
    return [flag.message for flag in flags if flag.code == "implausible_reference"]


def with_tracer(scan, tracer):
    return replace(scan, source=replace(scan.source, tracer=tracer))


@pytest.mark.parametrize("unit", ["SUVbw", "Bq/ml"])
@pytest.mark.parametrize(
    ("kind", "place"),
    [
        *(("liver", place) for place in (HEART, BLADDER, BRAIN, (66, 50, -95), (-75, 0, 55))),
        *(("blood_pool", place) for place in (BLADDER, BRAIN, LIVER_LPS, KIDNEY, HEART)),
    ],
)
def test_a_region_in_the_wrong_organ_is_flagged_in_any_unit(kind, place, unit):
    scan = body() if unit == "SUVbw" else replace(body(), voxels=4000 * body().voxels, unit=unit)
    assert any(kind.replace("_", " ") in message for message in doubts(scan, RIGHT | {kind: place}))


def test_regions_in_their_organs_pass_however_the_scan_is_stored():
    assert doubts(body(), RIGHT) == doubts(stored_as(body(), ((2, 0, 1), (True, False, True))), RIGHT) == []
    assert doubts(body(), {"liver": LUNG}) and doubts(body(), {"blood_pool": LUNG})


def test_an_avid_liver_is_right_for_psma_but_not_for_fdg():
    scan, _ = with_balls(body(), [(LIVER_LPS, 100, 9)])
    assert (len(doubts(scan, RIGHT)), doubts(with_tracer(scan, "PSMA-1007"), RIGHT)) == (1, [])


@pytest.mark.parametrize(("added_suv", "score"), [(0.6, 2), (1.3, 3), (3.5, 4), (9, 5)])
def test_deauville_needs_only_one_scan(added_suv, score):
    assert petseg.suggest_deauville(with_balls(quiet_body(), [((40, 0, -200), 25, added_suv)], RIGHT)[1])[0] == score


@pytest.mark.parametrize(
    ("tracer", "liver", "cause"),
    [("PSMA-11", LIVER_LPS, "for FDG"), ("FLT", LIVER_LPS, "for FDG"), ("", HEART, "missed")],
)
def test_no_deauville_for_another_tracer_or_a_misplaced_region(tracer, liver, cause):
    _, findings = with_balls(with_tracer(body(), tracer), [((40, 0, -200), 25, 9)], RIGHT | {"liver": liver})
    score, reason = petseg.suggest_deauville(findings)
    assert score is None and cause in reason


@pytest.mark.parametrize(("name", "half_life_s", "score"), [("", 4062, None), ("Solution", 1223, None), ("", 6588, 5)])
def test_an_unnamed_tracer_is_taken_for_fdg_only_if_its_nuclide_may_be_f18(tmp_path, name, half_life_s, score):
    slices = pet_series(ACTIVITY)
    for each in slices:
        drug = each.RadiopharmaceuticalInformationSequence[0]
        drug.Radiopharmaceutical, drug.RadionuclideHalfLife = name, half_life_s
    scan = replace(body(), source=petseg.read_volume(save(slices, tmp_path)).source)
    _, findings = with_balls(scan, [((40, 0, -200), 25, 9)], RIGHT)
    assert petseg.suggest_deauville(findings)[0] == score
    assert petseg.assess_response(findings, findings).criteria == ("PERCIST 1.0" if score else None)


FAINT, HOT = ((40, 0, -200), 25, 1.3), ((-40, 0, -200), 25, 9)


def test_reference_regions_alone_are_no_record_of_a_scan_without_disease(petseg_cli, tmp_path):
    write_image(with_balls(quiet_body(), [HOT])[0], tmp_path / "a.nii")

    def score(name, *options):
        done = petseg_cli("lesion", tmp_path / "a.nii", "--liver", *LIVER_LPS, *options, "--out", tmp_path / name)
        assert ("No lesion found" in done.out) == ("--no-lesion" in options)
        return json.loads((tmp_path / name / "result.json").read_text())["deauville"]["suggested"]

    assert score("unread", "--references") is None
    assert (score("clear", "--no-lesion"), score("seen", "--no-lesion", "--rest-normal")) == (None, 1)
    done = petseg_cli("compare", tmp_path / "seen", tmp_path / "unread", "--out", tmp_path / "response")
    assert (done.status, "only reference regions" in done.err) == (2, True)
