from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

import petseg
from petseg import Box, Grid, InputError, Volume
from petseg.lesion.settings import METHODS
from petseg.phantoms.lesion import lesion_phantom
from scans import dice, places, spheres, storages, stored_as

PHANTOM = lesion_phantom(28)


def codes(lesion):
    return {flag.code for flag in lesion.flags}


def test_fhmc_gives_both_of_the_papers_regions_from_one_level_map():
    lesion = petseg.segment_lesion(PHANTOM.volume, PHANTOM.box, "fhmc")
    levels = lesion.levels.full()
    assert dice(lesion.mask, PHANTOM.truth) > 0.92
    assert (lesion.contour_rule, lesion.metabolic_rule) == ("FHMC 1/2", "FHMC 0/2")
    np.testing.assert_array_equal(lesion.mask, levels >= 2)
    np.testing.assert_array_equal(lesion.metabolic.full(), levels == 3)
    assert lesion.uptake.mean == pytest.approx(PHANTOM.volume.voxels[levels == 3].mean())
    assert lesion.mask.dtype == np.uint8
    assert not lesion.flags


@pytest.mark.parametrize("kept", [0, 1, 2])
def test_three_fuzzy_levels(kept):
    lesion = petseg.segment_lesion(PHANTOM.volume, PHANTOM.box, "fhmc", fuzzy_levels=3, contour_levels=kept)
    assert (lesion.contour_rule, lesion.metabolic_rule) == (f"FHMC {kept}/3", "FHMC 0/3")
    np.testing.assert_array_equal(lesion.mask, lesion.levels.full() >= 4 - kept)


def test_the_hard_chain_takes_in_the_blur_as_the_paper_found():
    mask = petseg.segment_lesion(PHANTOM.volume, PHANTOM.box, "hmc").mask > 0
    assert mask[PHANTOM.truth].all()
    assert 1.3 < mask.sum() / PHANTOM.truth.sum() < 3


@pytest.mark.parametrize(
    ("method", "level"), [("t42", 4.2), ("t50", 5), ("percent", 4.1), ("suv2.5", 2.5), ("suv4", 4)]
)
def test_thresholds_grow_from_the_maximum_through_corners(method, level):
    voxels = np.zeros((12, 12, 12), np.float32)
    staircase = np.array([10, 5, 4.9, 4.25, 4.15, 4, 3.9, 2.5, 2.4], np.float32)
    voxels[range(1, 10), range(1, 10), range(1, 10)] = staircase
    voxels[1, 10, 1] = 9  # Hot, but not connected.
    lesion = petseg.segment_lesion(
        Volume(voxels, Grid.axial(voxels.shape, 4), "SUVbw"), Box((0, 0, 0), (48,) * 3), method
    )
    np.testing.assert_array_equal(voxels[lesion.mask > 0], staircase[staircase >= level])


@pytest.mark.parametrize(("method", "level"), [("a50", 6), ("nestle", 3.5), ("mv2", 4), ("mv3", 4.1)])
def test_adaptive_thresholds_on_a_plateau_of_10_in_a_background_of_2(method, level):
    grid = Grid.axial((70, 70, 70), 1.0)
    radius = np.sqrt(sum(grid.coordinate(axis) ** 2 for axis in np.eye(3)))
    voxels = np.where(radius < 9, 10, np.clip(6.9 - (radius - 9), 2, None)).astype(np.float32)
    lesion = petseg.segment_lesion(Volume(voxels, grid, "SUVbw"), Box((0, 0, 0), (40,) * 3), method)
    np.testing.assert_array_equal(lesion.mask, voxels >= level)


def test_suv_thresholds_refuse_other_units_and_may_find_nothing():
    with pytest.raises(InputError, match="needs an image in SUVbw, but its unit is Bq/ml"):
        petseg.segment_lesion(replace(PHANTOM.volume, unit="Bq/ml"), PHANTOM.box, "suv4")
    faint = lesion_phantom(contrast=2.5)
    lesion = petseg.segment_lesion(faint.volume, faint.box, "suv4")
    assert (lesion.found, lesion.mask.any(), codes(lesion)) == (False, False, {"no_lesion"})


@pytest.mark.parametrize("method", METHODS)
def test_the_same_input_gives_the_same_result(method):
    first, second = (petseg.segment_lesion(PHANTOM.volume, PHANTOM.box, method) for _ in range(2))
    assert first.found
    assert first.uptake == second.uptake
    np.testing.assert_array_equal(first.mask, second.mask)


@given(storages, st.sampled_from(["auto", "fhmc", "t42", "a50"]), st.sampled_from([2.0**-30, 1.0, 2.0**40]))
def test_the_result_does_not_depend_on_storage_origin_or_scale(storage, method, scale):
    volume, _ = spheres(((4, -3, 2), 24, 6), spacing_mm=(4, 3, 2.5), shape=(22, 30, 38))
    box, move = Box((2, 0, 1), (50, 56, 48)), np.eye(4)
    expected = petseg.segment_lesion(volume, box, method)
    move[:3, 3] = (512, -256, 1024)
    other = stored_as(
        replace(volume, voxels=volume.voxels * np.float32(scale), grid=volume.grid.transformed(move)), storage
    )
    lesion = petseg.segment_lesion(other, box.transformed(move), method)
    assert {tuple(np.round(point - move[:3, 3], 3)) for point in places(lesion.contour)} == places(expected.contour)
    assert lesion.uptake.peak / scale == pytest.approx(expected.uptake.peak)
    assert lesion.shape.sphericity == pytest.approx(expected.shape.sphericity)


def test_only_the_part_that_the_box_frames_is_kept():
    volume, (lesion_truth, _) = spheres(((0, 0, 0), 20, 6), ((40, 0, 0), 30, 7))
    mask = petseg.segment_lesion(volume, Box((0, 0, 0), (70, 50, 50)), "fhmc").mask
    assert dice(mask, lesion_truth) > 0.85
    assert ndimage.label(mask, np.ones((3, 3, 3)))[1] == 1


def test_a_turned_box_uses_only_its_own_voxels():
    axes = Rotation.from_euler("zx", (35, 20), degrees=True).as_matrix()
    box = Box((0, 0, 0), (60, 50, 50), tuple(axes))
    outside = ~box.mask(PHANTOM.volume.grid)
    spoiled = PHANTOM.volume.like(np.where(outside, 1000, PHANTOM.volume.voxels))
    mask = petseg.segment_lesion(spoiled, box, "fhmc").mask
    np.testing.assert_array_equal(mask, petseg.segment_lesion(PHANTOM.volume, box, "fhmc").mask)
    assert dice(mask, PHANTOM.truth) > 0.9


def test_a_box_partly_outside_is_clipped():
    lesion = petseg.segment_lesion(PHANTOM.volume, Box.from_corners((-30, -30, -30), (30, 30, 400)), "fhmc")
    assert dice(lesion.mask, PHANTOM.truth) > 0.9
    assert not lesion.flags


def test_a_lesion_cut_by_the_box_or_by_the_scan_is_flagged():
    cut = petseg.segment_lesion(PHANTOM.volume, Box.from_corners((-30, -30, -30), (30, 30, 5)), "fhmc")
    assert codes(cut) == {"touches_box"}
    half = PHANTOM.volume.crop((slice(0, 20), slice(0, 36), slice(0, 36)))
    assert codes(petseg.segment_lesion(half, PHANTOM.box, "fhmc")) == {"touches_scan_edge"}


@pytest.mark.parametrize("method", ["auto", "fhmc", "t42", "nestle"])
def test_voxels_that_are_not_numbers_are_left_out_and_flagged(method):
    voxels = PHANTOM.volume.voxels.copy()
    voxels[18, 18, 18], voxels[17, 17, 17], voxels[:8] = np.nan, np.inf, np.nan
    lesion = petseg.segment_lesion(PHANTOM.volume.like(voxels), PHANTOM.box, method)
    clean = petseg.segment_lesion(PHANTOM.volume, PHANTOM.box, method)
    assert "unmeasured_voxels" in codes(lesion)
    assert not lesion.mask[~np.isfinite(voxels)].any()
    assert dice(lesion.mask, clean.mask) > 0.97
    assert lesion.uptake.peak == pytest.approx(clean.uptake.peak, rel=0.02)


@pytest.mark.parametrize("method", ["fhmc", "hmc", "t42"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float64])
def test_a_noiseless_image_gives_its_own_shape(method, dtype):
    lesion = petseg.segment_lesion(PHANTOM.volume.like((PHANTOM.truth * 200).astype(dtype)), PHANTOM.box, method)
    np.testing.assert_array_equal(lesion.mask, PHANTOM.truth)
    assert lesion.uptake.mean == 200


def test_negative_voxels_from_filtered_back_projection():
    lesion = petseg.segment_lesion(PHANTOM.volume.like(PHANTOM.volume.voxels - 1), PHANTOM.box, "fhmc")
    assert dice(lesion.mask, PHANTOM.truth) > 0.92


@pytest.mark.parametrize(
    ("volume", "box", "cause"),
    [
        (PHANTOM.volume, Box((500, 0, 0), (40, 40, 40)), "outside the image"),
        (PHANTOM.volume, Box((0, 0, 0), (2, 2, 2)), "too small"),
        (PHANTOM.volume.like(np.full(PHANTOM.truth.shape, 3.0)), PHANTOM.box, r"same value \(3\)"),
        (PHANTOM.volume.like(np.full(PHANTOM.truth.shape, np.nan)), PHANTOM.box, "is a number"),
        (PHANTOM.volume.crop((slice(18, 19), slice(0, 36), slice(0, 36))), PHANTOM.box, "single slice"),
        (Volume(np.broadcast_to(0.0, (900,) * 3), Grid.axial((900,) * 3, 1)), Box((0, 0, 0), (900,) * 3), "limit"),
    ],
)
def test_a_hopeless_box_is_refused(volume, box, cause):
    with pytest.raises(InputError, match=cause):
        petseg.segment_lesion(volume, box, "fhmc")


@pytest.mark.parametrize(
    "settings", [{"method": "t43"}, {"fuzzy_levels": 0}, {"fuzzy_levels": 2.5}, {"percent": np.nan}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        petseg.segment_lesion(PHANTOM.volume, PHANTOM.box, **settings)
