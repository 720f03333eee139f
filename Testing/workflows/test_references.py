import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import petseg
from bodies import with_balls
from made_dicom import ACTIVITY, pet_series, save
from petseg.base.block import joined
from petseg.files.images import write_image
from petseg.phantoms.whole_body import AORTA_LPS, LIVER_LPS, whole_body_phantom
from petseg.workflows.lesions.findings import gather_findings
from petseg.workflows.lesions.undecided import with_rest_normal
from petseg.workflows.response.assessment import answered
from scans import stored_as

RIGHT = {"liver": LIVER_LPS, "blood_pool": AORTA_LPS}
HEART, BLADDER, BRAIN, KIDNEY, LUNG = (25, -30, 95), (0, -15, -330), (0, 5, 440), (-62, 50, -110), (-78, 5, 150)


@cache
def body():
    return whole_body_phantom((0, 0, 0, 0)).volume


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
    assert petseg.suggest_deauville(with_balls(body(), [((40, 0, -200), 25, added_suv)], RIGHT)[1])[0] == score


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


def test_no_score_is_saved_while_uptake_that_would_raise_it_is_undecided(tmp_path):
    scan, findings = with_balls(body(), [FAINT, HOT], RIGHT, marked=[0])
    petseg.save_findings(scan, findings, tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["deauville"]["suggested"] is None
    assert "Deauville score: none" in (tmp_path / "report.html").read_text("utf-8")
    stored = petseg.load_findings(tmp_path)
    score, reason = petseg.suggest_deauville(stored)
    assert score is None and "would be 3" in reason
    assert petseg.suggest_deauville(with_rest_normal(stored))[0] == 3


def test_hotter_uptake_that_gives_the_same_score_withholds_nothing():
    _, findings = with_balls(body(), [(FAINT[0], 25, 3.3), (HOT[0], 25, 3.8)], RIGHT, marked=[0])
    assert max(each.max for each in findings.uncounted.spots) > findings.lesions[0].uptake.max
    assert petseg.suggest_deauville(findings)[0] == 4


def test_each_hotter_candidate_must_be_dismissed_even_if_they_touch_or_lie_under_the_level():
    scan, findings = with_balls(body(), [FAINT, HOT, ((-40, 0, -171), 25, 12)], RIGHT, marked=[0])
    points = [each.hottest_lps for each in petseg.find_lesions(scan, 3.8) if each.max > 8 and not each.normal]

    def score(dismissed, level):
        return petseg.suggest_deauville(
            gather_findings(scan, findings.lesions, RIGHT, level=level, dismissed=dismissed)
        )[0]

    assert len(gather_findings(scan, findings.lesions).uncounted.spots) == 1
    assert [score(points[:count], 3.8) for count in range(3)] == [None, None, 3]
    assert score([], 20) is None


def test_an_imported_body_outline_does_not_account_for_the_uptake_in_it():
    scan, drawn = with_balls(body(), [FAINT, HOT, (HOT[0], 70, 0)])
    structures = [petseg.Structure("GTV", drawn.lesions[0].contour)]
    structures.append(petseg.Structure("Body", joined([each.contour for each in drawn.lesions]), "EXTERNAL"))
    findings = petseg.measure_contours(scan, structures, RIGHT)
    assert findings.uncounted.volume_ml > 5
    assert petseg.suggest_deauville(findings)[0] is None


def test_a_response_has_no_score_until_hotter_uptake_is_known_to_be_no_new_lesion():
    before, baseline = with_balls(body(), [(FAINT[0], 25, 12)], RIGHT)
    after, follow_up = with_balls(body(), [FAINT, HOT], RIGHT, marked=[0])
    scans = {"baseline_scan": before, "follow_up_scan": after, "lps_to_lps": np.eye(4)}
    response = petseg.assess_response(baseline, follow_up, **scans)
    outcomes = [response, *(answered(response, new_lesion=said) for said in (False, True))]
    assert [(each.deauville, each.lugano) for each in outcomes] == [(None, None), (3, "CMR"), (5, "PMD")]
    assert petseg.assess_response(baseline, follow_up, petseg.ReadersWord(new_lesion=False)).deauville is None


def test_a_response_checks_a_follow_up_that_was_stored_unchecked_but_not_what_the_reader_discarded():
    before, baseline = with_balls(body(), [(FAINT[0], 25, 12)], RIGHT)
    after, follow_up = with_balls(body(), [FAINT, HOT], RIGHT, marked=[0])
    scans = {"baseline_scan": before, "follow_up_scan": after, "lps_to_lps": np.eye(4)}
    discarded = gather_findings(after, follow_up.lesions, RIGHT, dismissed=[HOT[0]])
    outcomes = [petseg.assess_response(baseline, each, **scans) for each in (replace(follow_up, flags=()), discarded)]
    assert [(each.deauville, each.lugano) for each in outcomes] == [(None, None), (3, "CMR")]
    assert not gather_findings(before, baseline.lesions, RIGHT, dismissed=[HOT[0]]).flags


def test_a_follow_up_with_no_liver_region_and_no_lesion_scores_1_only_on_the_readers_word():
    before, baseline = with_balls(body(), [(FAINT[0], 25, 12)], RIGHT)
    after, follow_up = with_balls(body(), [HOT], marked=[])
    scans = {"baseline_scan": before, "follow_up_scan": after, "lps_to_lps": np.eye(4)}
    silent, told = (
        petseg.assess_response(baseline, each, **scans) for each in (follow_up, with_rest_normal(follow_up))
    )
    outcomes = silent, told, answered(silent, new_lesion=False)
    assert [(each.deauville, each.lugano) for each in outcomes] == [(None, None), (1, "CMR"), (1, "CMR")]


def test_reference_regions_alone_are_no_record_of_a_scan_without_disease(petseg_cli, tmp_path):
    write_image(with_balls(body(), [HOT])[0], tmp_path / "a.nii")

    def score(name, *options):
        done = petseg_cli("lesion", tmp_path / "a.nii", "--liver", *LIVER_LPS, *options, "--out", tmp_path / name)
        assert ("No lesion found" in done.out) == ("--no-lesion" in options)
        return json.loads((tmp_path / name / "result.json").read_text())["deauville"]["suggested"]

    assert score("unread", "--references") is None
    assert (score("clear", "--no-lesion"), score("seen", "--no-lesion", "--rest-normal")) == (None, 1)
    done = petseg_cli("compare", tmp_path / "seen", tmp_path / "unread", "--out", tmp_path / "response")
    assert (done.status, "only reference regions" in done.err) == (2, True)


def test_own_contours_get_reference_regions_with_no_click(petseg_cli, tmp_path):
    scan, drawn = with_balls(body(), [FAINT])
    write_image(scan, tmp_path / "a.nii")
    write_image(scan.like(drawn.labels()), tmp_path / "gtv.nii")
    options = "--mask", tmp_path / "gtv.nii", "--references", "--blood-pool", *AORTA_LPS, "--rest-normal"
    done = petseg_cli("measure", tmp_path / "a.nii", *options, "--out", tmp_path / "out")
    liver, blood = map(petseg.load_findings(tmp_path / "out").references.get, ("liver", "blood_pool"))
    assert (liver.mean, blood.center_lps) == (pytest.approx(2.3, rel=0.1), AORTA_LPS)
    assert "Suggested Deauville score: 3" in done.out
