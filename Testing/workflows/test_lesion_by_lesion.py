"""Pairing, and the categories that rest on it, on one body with balls for lesions."""

from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import petseg
from bodies import bend_above, bent, bulge_at, with_balls
from petseg import Box, Grid, InputError, ReadersWord
from petseg.base.block import Block
from petseg.base.structure import Structure
from petseg.measures.deformation import align
from petseg.measures.pairing import link_lesions
from petseg.phantoms.lesion import ellipsoid
from petseg.phantoms.whole_body import AORTA_LPS, LIVER_LPS, whole_body_phantom
from petseg.workflows.response.assessment import answered
from scans import spheres

REFERENCES = {"liver": LIVER_LPS, "blood_pool": AORTA_LPS}
RELEASED = Path(__file__).parents[1] / "stored" / "format-1"
A, B, C = np.array([(-40.0, 0, -200), (40, 0, -200), (0, 0, 230)])


@cache
def body(seed=0):
    return whole_body_phantom((0, 0, 0, 0), seed=seed).volume


def respond(before, after, marked=(None, None), options=None, **word):
    """The response between two lists of balls in a body that has not moved."""
    (first, baseline), (second, follow_up) = (
        with_balls(body(seed), balls, REFERENCES, marked[seed]) for seed, balls in enumerate((before, after))
    )
    scans = {"baseline_scan": first, "follow_up_scan": second, "lps_to_lps": np.eye(4)}
    return petseg.assess_response(baseline, follow_up, ReadersWord(**word), **scans | (options or {}))


def pairs(response):
    return [(pair.baseline, pair.follow_up, pair.status) for pair in response.pairs]


@pytest.mark.parametrize(
    ("bend", "first", "step"),
    [
        (bend_above(200, 110, (25, 0, 0)), (-10, 0, 315), (30, 0, 0)),
        (bend_above(150, 150, (0, 0, 25)), (20, 0, 300), (0, 0, 30)),
        (bulge_at((0, 0, -200), 90, np.array((0, 25, 0))), (0, -15, -200), (0, 30, 0)),
    ],
)
def test_lesions_30_mm_apart_are_paired_after_a_bend_of_25_mm_in_either_order(bend, first, step):
    points = np.array([first, np.add(first, step)], float)
    before, baseline = with_balls(body(), [(point, 14, 10) for point in points])
    later = bent(body(1), bend)
    for order in ((0, 1), (1, 0)):
        after, follow_up = with_balls(
            later, list(zip(points + bend(points), (18, 10), (5, 9), strict=True)), None, order
        )
        response = petseg.assess_response(baseline, follow_up, baseline_scan=before, follow_up_scan=after)
        assert pairs(response) == [(1, order[0] + 1, "persisting"), (2, order[1] + 1, "persisting")]


@pytest.mark.parametrize("marked", [None, []])
def test_a_changed_tumour_does_not_drag_the_alignment(marked):
    before, baseline = with_balls(body(), [(A, 70, 10)])
    after, follow_up = with_balls(body(1), [(A + np.array([25, 0, 0]), 24, 10)], None, marked)
    found = align(before, after, *([lesion.contour for lesion in each.lesions] for each in (baseline, follow_up)))
    assert np.linalg.norm(found.forward(A[None]) - A) < 6
    np.testing.assert_allclose(found.backward(found.forward(C[None])), C[None], atol=0.1)


@given(st.permutations(range(4)), st.tuples(*[st.floats(-11, 11)] * 3))
def test_a_chain_is_linked_whatever_its_order_and_a_leftover_shift(order, shift):
    grid = Grid.axial((12, 12, 45), 4)
    centers = [np.array((x, 0, 0)) for x in (-45, -15, 15, 45)]
    earlier, later = (
        [Block.of(ellipsoid(grid, each + move, 7) > 0.5, grid) for each in centers] for move in (0, shift)
    )
    links = link_lesions(earlier, [np.eye(4)] * 4, [later[index] for index in order])
    assert links == {(index, place) for place, index in enumerate(order)}


def test_a_chain_that_loses_one_end_and_gains_the_other_does_not_slide():
    step = np.array([30, 0, 0])
    response = respond([(A, 14, 9), (A + step, 14, 9)], [(A + step, 14, 9), (A + 2 * step, 14, 9)])
    assert pairs(response) == [(1, None, "resolved"), (2, 1, "persisting"), (None, 2, "new")]
    assert [course.name for course in response.courses] == ["Lesion 1", "Lesion 2", "Lesion 2 of the follow-up"]


def test_merged_and_split_lesions_keep_their_names_and_sum_their_volumes():
    apart = np.array([0, 0, 16])
    two, one = [(A - apart, 20, 9), (A + apart, 20, 9)], [(A, 54, 9)]
    merged, split = respond(two, one), respond(one, two)
    assert pairs(merged) == [(1, 1, "merged"), (2, 1, "merged")]
    assert pairs(split) == [(1, 1, "split"), (1, 2, "split")]
    [course] = merged.courses
    assert (course.name, course.before.mtv_ml) == ("Lesion 1 + Lesion 2", pytest.approx(merged.baseline.totals.mtv_ml))


def test_a_new_lesion_is_progression_until_the_reader_denies_it_but_one_left_unmarked_before_is_not():
    both = [(A, 25, 5), (C, 20, 4)]
    response = respond([(A, 25, 12)], both)
    assert (response.category, response.category_by_figures, list(response.questions)) == ("PMD", "PMD", ["new_lesion"])
    assert (response.deauville, response.lugano) == (5, "PMD")
    denied = answered(response, new_lesion=False)
    assert (denied.category, denied.lugano) == ("PMR", "PMR")
    missed = respond([(A, 25, 12), (C, 20, 8)], both, ([0], None))
    assert (missed.category, pairs(missed)[1]) == ("PMR", (None, 2, "unmarked before"))


def test_the_reader_corrects_a_pair_and_the_rest_stay():
    balls = [(A, 20, 9), (B, 20, 9), (C, 20, 9)]
    response = respond(balls, balls, options={"pairs": [(1, 2), (2, 1)]})
    assert [(pair.baseline, pair.follow_up, pair.by_reader) for pair in response.pairs] == [
        (1, 2, True),
        (2, 1, True),
        (3, 3, False),
    ]
    parted = answered(response, [(3, None), (None, 3)])
    assert pairs(parted)[2:] == [(3, None, "resolved"), (None, 3, "new")]
    for wrong, cause in (([(4, 1)], "no lesion 4"), ([(1, 2), (1, None)], "both"), ([(None, None)], "at least one")):
        with pytest.raises(InputError, match=cause):
            answered(response, wrong)


@pytest.mark.parametrize(("earlier_suv", "later_suv"), list(permutations((0, 8, 60), 2)))
def test_an_organ_beside_a_lesion_changes_nothing(earlier_suv, later_suv):
    lesion, organ = (A, 20, 6), A + np.array([46, 0, 0])
    before, after = ([lesion, (organ, 56, suv)] for suv in (earlier_suv, later_suv))
    unchanged = respond(before, after, ([0], [0]), new_lesion=False)
    assert (unchanged.category, unchanged.questions) == ("SMD", {})
    assert unchanged.changes["sul_peak"].percent == pytest.approx(0, abs=8)
    assert respond(before, after[1:], ([0], []), new_lesion=False).category == "CMR"
    unmarked = respond(before, after, ([0], []), new_lesion=False)
    assert (unmarked.category, list(unmarked.questions)) == ("SMD", ["sites_normal"])


def test_a_tumour_that_has_outgrown_its_site_unmarked_is_not_taken_for_an_organ():
    assert respond([(A, 20, 8)], [(A + np.array([20, 0, 0]), 90, 14)], (None, [])).category == "PMD"


@pytest.mark.parametrize("diameter", [15, 30, 60])
def test_a_liver_lesion_that_has_vanished_is_a_complete_response_and_a_faint_one_is_not(diameter):
    place = np.add(LIVER_LPS, (20 + diameter / 2, 0, 0))
    gone = respond([(place, diameter, 9)], [], new_lesion=False)
    assert (gone.category, gone.questions, gone.deauville, gone.lugano) == ("CMR", {}, 1, "CMR")
    assert respond([(place, diameter, 9)], [(place, 20, 1.3)], (None, [])).category == "PMR"


@pytest.mark.parametrize("options", [{}, {"baseline_scan": None, "follow_up_scan": None, "lps_to_lps": None}])
def test_a_lesion_that_doubles_in_diameter_is_no_partial_response_without_the_readers_word(options):
    response = respond([(A, 25, 14)], [(A, 50, 6)], options=options, new_lesion=False, other_progression=False)
    assert (response.category, response.category_by_figures, list(response.questions)) == ("SMD", "SMD", ["grown"])
    assert [answered(response, grown=said).category for said in (True, False)] == ["PMD", "PMR"]


def test_a_misplaced_region_keeps_the_category_provisional():
    (_, baseline), (_, follow_up) = (with_balls(body(), [(A, 25, suv)], {"liver": (25, -30, 95)}) for suv in (12, 5))
    response = petseg.assess_response(baseline, follow_up, ReadersWord(new_lesion=False))
    assert (list(response.questions), response.deauville, response.lugano) == (["references_right"], None, None)
    assert answered(response, references_right=False).category == "not assessable"


@pytest.mark.parametrize(
    ("after", "category"),
    [
        ([], "RECIP-CR"),
        ([(A, 22, 20)], "RECIP-PR"),
        ([(A, 22, 9), (C, 12, 9)], "RECIP-SD"),
        ([(A, 40, 9)], "RECIP-SD"),
        ([(A, 40, 9), (C, 12, 9)], "RECIP-PD"),
    ],
)
def test_psma_gets_recip_and_no_criteria_of_fdg(after, category):
    response = respond([(A, 30, 9)], after, options={"tracer": "PSMA-11"})
    assert (response.criteria, response.category, list(response.questions)) == ("RECIP 1.0", category, ["new_lesion"])
    assert (response.deauville, response.lugano) == (None, None)


def test_recip_is_not_given_on_a_volume_that_lacks_a_lesion():
    balls = [(A, 30, 9), (B, 30, 9)]
    response = respond(balls, balls, (None, [0]), {"tracer": "PSMA"}, new_lesion=False)
    assert (response.category, list(response.questions)) == ("not assessable", ["sites_normal"])


@pytest.mark.parametrize("tracers", [("DOTATATE", "DOTATATE"), ("FDG", "PSMA-11"), ("", "FLT")])
def test_other_or_mixed_tracers_get_no_category_whatever_the_reader_says(tracers):
    both = [
        with_balls(replace(body(), source=replace(body().source, tracer=each)), [(A, 25, 9)])[1] for each in tracers
    ]
    response = petseg.assess_response(*both, ReadersWord(new_lesion=True))
    assert (response.criteria, response.category, response.category_by_figures) == (None, "not assessable", None)
    assert (response.deauville, response.lugano) == (None, None)
    assert (response.changes["max"].percent is None) == ("FDG" in tracers)


def test_a_lesion_outside_the_baselines_view_is_not_called_new():
    before = body().crop(body().grid.window_around(Box((0, 0, -130), (500, 500, 580)).corners()))
    before, baseline = with_balls(before, [(A, 25, 12)], REFERENCES)
    after, follow_up = with_balls(body(1), [(A, 25, 5), (C, 20, 4)], REFERENCES)
    response = petseg.assess_response(baseline, follow_up, baseline_scan=before, follow_up_scan=after)
    assert (response.category, pairs(response)) == ("PMR", [(1, 1, "persisting"), (None, 2, "not covered")])


def test_an_old_peak_is_measured_again_or_else_not_compared_with_a_new_one():
    old = petseg.load_findings(RELEASED / "before")
    scan = petseg.read_volume(RELEASED / "before.nii.gz", **old.image.reading)
    centers = {kind: each.center_lps for kind, each in old.references.items()}
    new = petseg.segment_scan(scan, [each.request for each in old.lesions], centers)
    assert old.lesions[0].uptake.peak_definition != new.lesions[0].uptake.peak_definition
    mixed = petseg.assess_response(old, new)
    assert (mixed.category, mixed.category_by_figures, mixed.changes["sul_peak"].percent) == (
        "not assessable",
        None,
        None,
    )
    assert "0.2.0's definition" in mixed.reasons[0]
    again = petseg.assess_response(old, new, baseline_scan=scan)
    assert (again.category, again.changes["sul_peak"].percent) == ("SMD", pytest.approx(0, abs=1e-6))
    assert petseg.assess_response(old, old).category == "SMD"


def test_a_saved_response_opens_with_its_pairs_and_keeps_names_as_text(tmp_path):
    before, baseline = with_balls(body(), [(A, 25, 12), (B, 20, 9)], REFERENCES)
    named = replace(baseline.lesions[0], request=replace(baseline.lesions[0].request, name="<b>node</b>"))
    baseline = replace(baseline, answers=(named, baseline.lesions[1]))
    after, follow_up = with_balls(body(1), [(C, 20, 9), (A, 25, 5)], REFERENCES)
    scans = {"baseline_scan": before, "follow_up_scan": after}
    response = petseg.assess_response(baseline, follow_up, lps_to_lps=np.eye(4), **scans)
    petseg.save_response(response, tmp_path, **scans)
    stored = petseg.load_response(tmp_path)
    assert (stored.pairs, stored.courses, stored.lugano.suggested) == (response.pairs, response.courses, "PMD")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "<b>" not in report and "&lt;b&gt;node" in report and "<svg" in report and "Janmahasatian" in report
    assert petseg.load_response(RELEASED / "response").pairs == []


def test_a_hotter_part_of_a_paired_lesion_that_has_no_contour_is_not_passed_over():
    apart = np.array([0, 0, 18])
    response = respond([(A, 56, 12)], [(A - apart, 18, 4), (A + apart, 18, 14)], (None, [0]), new_lesion=False)
    assert (response.category, list(response.questions)) == ("SMD", ["sites_normal"])
    assert answered(response, sites_normal=True).category == "PMR"


def test_imported_organs_are_left_out_and_keep_their_labels():
    def measured(balls, names):
        scan, drawn = with_balls(body(), balls)
        structures = [
            Structure(name, each.contour, roi_type=kind)
            for each, (name, kind) in zip(drawn.lesions, names, strict=True)
        ]
        return petseg.measure_contours(scan, structures, REFERENCES)

    names = [("Bladder", "ORGAN"), ("GTVp", "GTV")]
    baseline, follow_up = measured([(B, 40, 20), (A, 25, 12)], names), measured([(B, 40, 60), (A, 25, 5)], names)
    response = petseg.assess_response(baseline, follow_up, lps_to_lps=np.eye(4))
    assert (response.category, pairs(response)) == ("PMR", [(2, 2, "persisting")])
    with pytest.raises(InputError, match="is a tumour"):
        petseg.assess_response(baseline, measured([(B, 40, 60)], names[:1]))


@pytest.mark.parametrize("shape", [(3, 12, 12), (20, 20, 20), (36, 36, 48)])
def test_crops_with_no_anatomy_are_not_aligned_by_their_noise(shape):
    (first, baseline), (second, follow_up) = (
        with_balls(spheres(shape=shape, seed=seed)[0], [((x, 0, 0), 18, 7)]) for seed, x in enumerate((0, 6))
    )
    response = petseg.assess_response(baseline, follow_up, baseline_scan=first, follow_up_scan=second)
    assert (pairs(response), response.sites[0].center_lps) == ([(1, 1, "persisting")], pytest.approx((0, 0, 0)))
    assert "sites_unaligned" in {flag.code for flag in response.flags}


def test_volumes_by_two_versions_of_the_learned_prior_are_not_compared():
    def by_prior(diameter, version):
        findings = with_balls(body(), [(A, diameter, 9)])[1]
        lesion = replace(findings.lesions[0], learned_prior=True, contour_rule=f"learned prior, v{version}")
        return replace(findings, answers=(lesion,))

    same, mixed = (petseg.assess_response(by_prior(30, 1), by_prior(22, each), tracer="PSMA") for each in (1, 2))
    assert (same.category, mixed.category, mixed.changes["tlg"].percent) == ("RECIP-PR", "not assessable", None)
