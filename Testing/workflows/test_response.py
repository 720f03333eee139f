from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import petseg
from petseg import Box, InputError, LesionRequest, ReadersWord, Settings
from petseg.measures.alignment import coarse_scan, shift_between
from petseg.phantoms.whole_body import whole_body_phantom
from petseg.workflows.response.assessment import answered

SHIFT_MM = (10, -6, -22)


@cache
def scan(*uptake_left):
    return whole_body_phantom(uptake_left, SHIFT_MM, seed=1) if uptake_left else whole_body_phantom()


def read(phantom, marked=None, method="t50", liver=True, **facts):
    volume = replace(phantom.volume, source=replace(phantom.volume.source, **facts))
    boxes = [
        box for label, box in enumerate(phantom.boxes, 1) if label in (phantom.truth if marked is None else marked)
    ]
    references = {"blood_pool": phantom.aorta_lps} | ({"liver": phantom.liver_lps} if liver else {})
    return petseg.segment_scan(volume, [LesionRequest(box, Settings(method)) for box in boxes], references)


def respond(phantom, follow_up=None, baseline=None, shift=SHIFT_MM, **word):
    matrix = np.eye(4)
    matrix[:3, 3] = shift
    reads = baseline or read(scan()), follow_up or read(phantom)
    return petseg.assess_response(*reads, ReadersWord(**word), follow_up_scan=phantom.volume, lps_to_lps=matrix)


@pytest.mark.parametrize(
    ("uptake_left", "category", "percent", "deauville"),
    [
        ((0, 0, 0, 0), "CMR", None, 1),
        ((0.3, 0, 0, 0.3), "PMR", -70, 4),
        ((0.85, 1, 1, 1), "SMD", -15, 5),
        ((0.5, 0, 0, 1.8), "PMD", 41, 5),  # The hottest lesion is no longer the same one.
    ],
)
def test_each_category_on_a_pair_with_known_response(uptake_left, category, percent, deauville):
    response = respond(scan(*uptake_left), new_lesion=False, other_progression=False)
    assert (response.category, response.questions, response.deauville) == (category, {}, deauville)
    assert response.changes["sul_peak"].percent == (percent and pytest.approx(percent, abs=6))
    assert all(condition.met for condition in response.conditions)


def test_the_reader_is_asked_and_a_new_lesion_is_progression():
    response = respond(scan(0.3, 0, 0, 0.3))
    assert (response.category, list(response.questions)) == ("PMR", ["new_lesion", "other_progression"])
    told = answered(response, new_lesion=True)
    assert (told.category, told.questions, told.deauville) == ("PMD", {}, 5)


def test_uptake_left_at_an_unmarked_site_is_no_complete_response():
    phantom = scan(0.3, 0, 0, 0.3)
    response = respond(phantom, read(phantom, marked=()))
    assert (response.category, response.changes["mtv_ml"].percent) == ("PMR", None)
    assert "sites_normal" in response.questions
    assert [site.peak > 3 for site in response.sites] == [True, False, False, True]
    assert answered(response, resolved=True).category == "PMR"
    overruled = answered(response, sites_normal=True)
    assert (overruled.category, [flag.code for flag in overruled.flags]) == ("CMR", ["unmarked_uptake"] * 2)


def test_a_faint_residual_above_the_liver_is_no_complete_response():
    phantom = scan(0.18, 0, 0, 0)
    response = respond(phantom, read(phantom, marked=()), new_lesion=False, other_progression=False)
    assert (response.category, list(response.questions)) == ("PMR", ["sites_normal"])
    assert response.deauville >= 3


def test_tlg_gives_progression_only_like_against_like():
    phantom = scan(1.02, 1.3, 1.3, 1.25)
    response = respond(phantom, baseline=read(scan(), marked=(1,)), new_lesion=False)
    assert response.changes["tlg"].percent > 75
    assert (response.category, [flag.code for flag in response.flags]) == ("SMD", ["no_baseline_site"] * 3)


def test_a_hotter_lesion_that_the_reader_left_unmarked_is_not_passed_over():
    phantom = scan(0.5, 0, 0, 1.8)
    response = respond(phantom, read(phantom, marked=(1,)), other_progression=False)
    assert (response.category, list(response.questions)) == ("PMD", ["sites_normal"])


def test_a_rise_at_another_site_holds_back_a_partial_response():
    response = respond(
        scan(0.4, 0, 0, 0.6), baseline=read(scan(1, 0, 0, 0.3)), follow_up=read(scan(0.4, 0, 0, 0.6)), shift=0
    )
    assert response.category == "SMD"
    assert "risen" in response.reasons[-1]


def test_without_the_scans_an_empty_read_is_only_provisionally_complete():
    response = petseg.assess_response(read(scan()), read(scan(0, 0, 0, 0)), ReadersWord(new_lesion=False))
    assert (response.category, list(response.questions)) == ("CMR", ["resolved"])
    assert "sites_not_measured" in {flag.code for flag in response.flags}


@pytest.mark.parametrize(
    ("facts", "cause", "by_figures"),
    [
        ({"uptake_time_min": 95}, "Uptake times", "PMR"),
        ({"scanner": "B"}, "scanner", "PMR"),
        ({"height_cm": None}, "no SUL", None),
    ],
)
def test_not_assessable_names_its_cause(facts, cause, by_figures):
    phantom = scan(0.3, 0, 0, 0.3)
    response = respond(phantom, read(phantom, **facts))
    assert (response.category, response.category_by_figures) == ("not assessable", by_figures)
    assert cause in response.reasons[0]


def test_a_faint_baseline_is_not_measurable_and_the_blood_pool_can_stand_in_for_the_liver():
    phantom = scan(0.3, 0, 0, 0.3)
    faint = petseg.assess_response(read(phantom, marked=(4,)), read(phantom))
    assert (faint.category, "measurable" in faint.reasons[0]) == ("not assessable", True)
    response = respond(phantom, read(phantom, liver=False))
    assert (response.category, "blood pool" in response.conditions[0].name) == ("PMR", True)


def test_a_site_that_the_follow_up_does_not_cover_is_not_taken_for_cured():
    cured = scan(0, 0, 0, 0)
    chest = cured.volume.crop(cured.volume.grid.window_around(Box((0, 0, 150), (500, 500, 480)).corners()))
    follow_up = petseg.segment_scan(chest, [], {"liver": cured.liver_lps})
    response = petseg.assess_response(read(scan()), follow_up, baseline_scan=scan().volume, follow_up_scan=chest)
    assert (response.category, response.reasons[0]) == (
        "not assessable",
        "The follow-up scan does not cover the site of abdomen.",
    )


def test_a_liver_region_that_lies_in_the_lung_is_flagged_in_the_read_and_the_response():
    misplaced = read(replace(scan(), liver_lps=(-78, 5, 150)))
    assert [flag.code for flag in misplaced.flags] == ["implausible_reference"]
    assert "implausible_reference" in {flag.code for flag in petseg.assess_response(read(scan()), misplaced).flags}


def test_mtv_is_not_compared_between_methods():
    phantom = scan(0.85, 1, 1, 1)
    changes = respond(phantom, read(phantom, method="suv4")).changes
    assert (changes["mtv_ml"].percent, changes["tlg"].percent) == (None, None)
    assert "different methods" in changes["mtv_ml"].refusal
    assert changes["max"].percent == pytest.approx(-15, abs=6)


@pytest.mark.parametrize(
    ("facts", "cause"), [({"patient_id": "X"}, "different patients"), ({"scan_date": "2019-01-01"}, "before")]
)
def test_a_wrong_pair_is_refused(facts, cause):
    with pytest.raises(InputError, match=cause):
        petseg.assess_response(read(scan()), read(scan(), **facts))


def test_reads_by_different_weights_have_no_change_in_volume():
    now = read(scan(), method="auto")
    earlier = replace(
        now, answers=tuple(replace(each, contour_rule="FHMC refined by a learned prior") for each in now.answers)
    )
    for baseline, flagged in ((now, False), (earlier, True)):
        response = petseg.assess_response(baseline, now)
        assert response.changes["mtv_ml"].percent == (None if flagged else 0)
        assert ("priors_differ" in [flag.code for flag in response.flags]) == flagged


def test_a_patient_id_in_another_letter_case_is_the_same_patient():
    assert petseg.assess_response(read(scan()), read(scan(), patient_id="Phantom")).category == "SMD"


def test_the_wrong_scan_is_refused():
    with pytest.raises(InputError, match="not those that this result"):
        petseg.assess_response(read(scan()), read(scan()), follow_up_scan=scan(0.85, 1, 1, 1).volume)


def test_scans_are_aligned_wherever_the_table_stood_and_noise_is_not():
    later, table = scan(0, 0, 0, 0).volume, np.eye(4)
    table[:3, 3] = (0, 150, -700)
    earlier = coarse_scan(scan().volume, 8)
    shift = shift_between(earlier, coarse_scan(replace(later, grid=later.grid.transformed(table)), 8))
    np.testing.assert_allclose(shift, np.add(SHIFT_MM, table[:3, 3]), atol=2)
    assert shift_between(earlier, coarse_scan(later.like(np.random.default_rng(0).random(later.grid.shape)), 8)) is None
