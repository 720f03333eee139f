import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from made_dicom import ball
from petseg.base.block import Block
from petseg.base.grid import Grid
from petseg.base.mask_surface import surface_of
from petseg.base.resampling import carry_mask, clipped
from petseg.base.volume import Volume

COARSE, FINE = Grid.axial((20, 20, 20), 4), Grid.axial((80, 80, 80), 1)


def turned(grid, turn):
    matrix = np.eye(4)
    matrix[:3, :3] = turn.as_matrix()
    return grid.transformed(matrix)


@given(st.floats(12, 30), st.tuples(*[st.floats(-2, 2)] * 3))
def test_a_ball_keeps_its_volume_and_loses_its_stairs(radius_mm, center):
    coarse, truth = ball(COARSE, radius_mm, center), ball(FINE, radius_mm, center)
    smooth, stairs = carry_mask(Volume(coarse, COARSE), FINE).full(), np.kron(coarse, np.ones((4, 4, 4), bool))
    assert smooth.sum() == stairs.sum()
    assert (smooth != truth).sum() < 0.8 * (stairs != truth).sum()


def test_a_pinhole_a_lone_voxel_and_a_thin_branch_survive():
    mask = ball(COARSE, 20)
    mask[10, 10, 10], mask[1, 1, 1], mask[10, 10, 14:] = False, True, True
    carried = carry_mask(Volume(mask, COARSE), FINE).full()
    assert (ndimage.label(carried)[1], ndimage.label(carried == 0)[1]) == (2, 2)
    assert (carried[:12, :12, :12].sum(), carried[41, 41, 77]) == (64, 1)


def test_a_speck_still_has_a_voxel_on_a_coarser_grid():
    speck = np.zeros(FINE.shape, bool)
    speck[8, 8, 8] = True
    assert np.argwhere(carry_mask(Volume(speck, FINE), COARSE).full()).tolist() == [[2, 2, 2]]


@given(st.sampled_from(list(Rotation.create_group("O"))))
def test_the_same_voxels_in_another_order_are_copied(turn):
    mask, other = np.random.default_rng(0).random(COARSE.shape) < 0.3, turned(COARSE, turn)
    there = carry_mask(Volume(mask, COARSE), other).full()
    assert np.array_equal(other.upright.apply(there), mask)


def test_an_oblique_mask_keeps_its_place_and_its_part_past_the_grid():
    oblique = turned(COARSE, Rotation.from_rotvec((0.3, 0.5, 0.2)))
    mask = Block.of(ball(oblique, 10, (0, 5, 25)), oblique)
    carried = carry_mask(Volume(mask.full(), oblique), Grid.axial((50, 80, 80), 1))
    assert carried.points_lps().mean(axis=0) == pytest.approx(mask.points_lps().mean(axis=0), abs=0.2)
    assert carried.volume_ml == pytest.approx(mask.volume_ml, rel=1e-3)
    assert clipped(carried).volume_ml == pytest.approx(mask.volume_ml / 2, rel=0.1)


@pytest.mark.parametrize("radius_mm", [1, 6, 30])
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_surface_encloses_the_masks_volume(radius_mm, mirror):
    grid = COARSE.transformed(np.diag([mirror, 1.0, 1, 1]))
    mask = Block.of(ball(grid, radius_mm, (2, 2, 2)), grid)
    assert surface_of(mask).volume_ml == pytest.approx(mask.volume_ml, rel=0.005)
