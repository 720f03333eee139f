"""What holds for `auto` by construction, whatever the network answers."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import ndimage

import petseg
from petseg import Box, InputError, LesionRequest
from petseg.lesion.regions import holds, voxels_at
from scans import dice, places, spheres, storages, stored_as

NODES = (((0, 0, 0), 30, 12), ((24, 6, 0), 14, 18), ((-22, -10, 6), 16, 7), ((2, 23, -12), 13, 9))
NECK, TRUTHS = spheres(*NODES, shape=(36, 40, 44))
ROUND_ALL = Box((0, 4, 0), (84, 72, 64))
PLAIN = (-45, 40, 36)
few = settings(max_examples=6)
voxels = st.tuples(st.integers(10, 25), st.integers(11, 28), st.integers(11, 32))


def at(voxel):
    return tuple(NECK.grid.lps_of(voxel))


def codes(lesion):
    return [flag.code for flag in lesion.flags]


def clicked(point, **marks):
    return petseg.segment_request(NECK, LesionRequest(seed=point, **marks))


@cache
def cluster():
    first, *others = petseg.find_lesions(NECK, 3)
    request = replace(petseg.accept_candidate(first), this_too=[each.hottest_lps for each in others])
    return request, petseg.segment_request(NECK, request)


@settings(max_examples=12)
@given(
    st.lists(voxels, min_size=1, max_size=6, unique=True), st.integers(1, 3), st.booleans(), st.sampled_from([-1, 0, 1])
)
def test_a_contour_holds_each_point_on_the_lesion_and_no_other(marked, count, boxed, looseness):
    (seed, *this_too), not_this = map(at, marked[:count]), tuple(map(at, marked[count:]))
    box, method = Box((0, 0, 0), (44,) * 3) if boxed else None, petseg.Settings(looseness=looseness)
    lesion = clicked(seed, box=box, settings=method, this_too=this_too, not_this=not_this, confirmed=True)
    assert [lesion.mask[voxel] for voxel in marked] == [number < count for number in range(len(marked))]


@pytest.mark.parametrize("number", range(len(NODES)))
def test_a_click_on_a_node_gives_that_node_alone(number):
    assert dice(clicked(NODES[number][0]).mask, TRUTHS[number]) > 0.75


def test_a_click_at_background_level_shows_a_contour_that_counts_only_once_confirmed():
    offered, confirmed = clicked(PLAIN), clicked(PLAIN, confirmed=True)
    assert (offered.found, codes(offered)) == (False, ["no_lesion", "unconfirmed"])
    assert holds(offered.unconfirmed, PLAIN)
    assert places(confirmed.contour) == places(offered.unconfirmed)
    assert "faint" in codes(confirmed)


@few
@given(st.integers(0, 1000))
def test_an_accepted_candidate_is_all_counted(seed):
    rng = np.random.default_rng(seed)
    centres = np.cumsum(rng.normal(size=(5, 3)), axis=0)
    centres = (centres - centres.mean(axis=0)) * 11
    volume, _ = spheres(*((each, rng.uniform(12, 26), rng.uniform(5, 20)) for each in centres.clip(-38, 38)), seed=seed)
    candidate = petseg.find_lesions(volume)[0]
    findings = petseg.segment_scan(volume, [petseg.accept_candidate(candidate)])
    counted = findings.labels("metabolic") > 0
    lost = (candidate.region.full() > 0) & ~counted
    nearby = ndimage.maximum_filter(volume.voxels * (findings.labels() > 0), 7)
    assert (volume.voxels[lost] < nearby[lost] / 2).all()  # Only the blurred rim of a contour.
    assert (volume.voxels < ndimage.maximum_filter(volume.voxels, 3))[lost].all()
    assert not any("overlap" in codes(each) for each in findings.answers)


def test_a_cluster_counts_as_one_lesion_or_as_its_nodes():
    parts = petseg.segment_scan(NECK, list(map(petseg.accept_candidate, petseg.find_lesions(NECK, 3)))).lesions
    assert len(parts) == len(NODES)
    assert all(max(dice(part.mask, truth) for part in parts) > 0.75 for truth in TRUTHS)
    assert dice(cluster()[1].mask, sum(TRUTHS)) > 0.85


def test_not_this_takes_a_node_out_of_a_candidate():
    others = [point for point in cluster()[0].this_too if not TRUTHS[2][voxels_at(NECK.grid, [point])].any()]
    request = replace(cluster()[0], this_too=others, not_this=[NODES[2][0]])
    mask = petseg.segment_request(NECK, request).mask
    assert [mask[truth].mean() > 0.5 for truth in TRUTHS] == [True, True, False, True]


@settings(max_examples=15)
@given(st.data())
def test_a_split_keeps_every_voxel_and_a_merge_undoes_it(data):
    _, whole = cluster()
    inside = whole.contour.points_lps()
    points = inside[data.draw(st.lists(st.integers(0, len(inside) - 1), min_size=2, max_size=6, unique=True))]
    parts = petseg.split_lesion(NECK, whole, points)
    assert all(holds(part.contour, point) for part, point in zip(parts, points, strict=True))
    np.testing.assert_array_equal(sum(part.mask for part in parts), whole.mask)
    merged = petseg.merge_lesions(NECK, parts)
    assert (places(merged.contour), places(merged.metabolic)) == (places(whole.contour), places(whole.metabolic))
    assert merged.uptake == whole.uptake


def test_a_split_takes_in_a_lesion_that_the_contour_lacked():
    primary = petseg.segment_lesion(NECK, ROUND_ALL)
    first, second = petseg.split_lesion(NECK, primary, [NODES[0][0], NODES[2][0]])
    assert (first.mask | second.mask)[primary.mask > 0].all()
    assert dice(second.mask, TRUTHS[2]) > 0.75


@few
@given(voxels, st.floats(24, 80))
def test_hotter_uptake_in_a_box_is_named_and_one_press_adds_it(centre, side_mm):
    box = Box(at(centre), (side_mm,) * 3)
    lesion = petseg.segment_lesion(NECK, box)
    assume(lesion.found)
    named = sum((spot.region.full() for spot in lesion.left_out), lesion.mask * 0)
    assert named[box.mask(NECK.grid) & (NECK.voxels > lesion.uptake.max)].all()
    assert ("uptake_left_out" in codes(lesion)) == bool(lesion.left_out)
    larger = petseg.segment_request(NECK, petseg.with_left_out(NECK, lesion))
    assert all(holds(larger.contour, spot.hottest_lps) for spot in lesion.left_out)
    assert larger.uptake.max >= NECK.voxels[box.mask(NECK.grid)].max()


def test_a_cooler_node_that_joins_the_contour_is_named_until_it_is_marked():
    volume, (_, node) = spheres(((0, 0, 0), 30, 9), ((27, 0, 0), 16, 8))
    request = LesionRequest(Box((6, 0, 0), (74, 50, 50)), seed=(0, 0, 0))
    (spot,) = petseg.segment_request(volume, request).left_out
    assert dice(spot.region.full(), node) > 0.6
    assert not petseg.segment_request(volume, replace(request, not_this=[(27, 0, 0)])).left_out
    both = petseg.segment_scan(volume, [request, LesionRequest(seed=(27, 0, 0))])
    assert not any("uptake_left_out" in codes(each) for each in both.lesions)


def test_this_too_adds_to_what_a_box_found():
    primary = petseg.segment_lesion(NECK, Box((0, 0, 0), (40,) * 3))
    both = petseg.segment_request(NECK, petseg.with_point(NECK, primary, NODES[2][0]))
    assert dice(both.mask, TRUTHS[0] | TRUTHS[2]) > 0.85


@pytest.mark.parametrize("second", [LesionRequest(seed=(-6, 6, 6)), LesionRequest(Box((1, 0, 0), (42,) * 3))])
def test_two_marks_on_one_lesion_make_one_lesion_and_one_section(second, tmp_path):
    findings = petseg.segment_scan(NECK, [LesionRequest(seed=(3, 0, 0)), second])
    assert len(findings.lesions) == 1
    petseg.save_findings(NECK, findings, tmp_path)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert (report.count("<section"), "no lesion" in report.lower()) == (1, False)
    assert [each.request for each in petseg.load_findings(tmp_path).answers] == [
        each.request for each in findings.answers
    ]


@settings(max_examples=3)
@given(storages)
def test_marks_do_not_depend_on_how_the_scan_is_stored(storage):
    request = LesionRequest(seed=(0, 0, 0), this_too=[(24, 6, 0)], not_this=[(-12, -6, 3)])
    lesion, other = (petseg.segment_request(each, request) for each in (NECK, stored_as(NECK, storage)))
    assert places(other.contour) == places(lesion.contour)


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ({"seed": (500, 0, 0)}, "outside the image"),
        ({"seed": (1, 1, 1), "not_this": [(1.4, 1, 1)]}, "own point"),
        ({"seed": (1, 1, 1), "excluded": (Box((0, 0, 0), (9,) * 3),)}, "excluded region"),
        ({}, "needs a box"),
    ],
)
def test_marks_that_no_contour_could_obey_are_refused(marks, cause):
    with pytest.raises(InputError, match=cause):
        petseg.segment_request(NECK, LesionRequest(**marks))


@pytest.mark.parametrize("accepted", [False, True])
def test_not_this_on_the_rim_of_a_mass_with_two_hot_parts_only_trims_it(accepted):
    volume, (mass, *_) = spheres(((0, 0, 0), 64, 6), ((-16, 0, 0), 22, 14), ((22, 0, 0), 18, 9), shape=(40, 44, 48))
    request = LesionRequest(seed=(-16, 0, 0), level=4 if accepted else None, not_this=[(28, 0, 0)])
    assert petseg.segment_request(volume, request).mask[mass].mean() > 0.9
