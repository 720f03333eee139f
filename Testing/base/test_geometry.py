import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.transform import Rotation

from petseg import Box, Grid, InputError, Volume
from petseg.base.block import Block
from scans import storages, stored_as

GRID = Grid.axial((3, 4, 5), (2, 3, 4), (10, 20, 30))
VOLUME = Volume(np.arange(60.0).reshape(GRID.shape), GRID)


def test_indices_are_kji_and_points_are_lps():
    np.testing.assert_allclose(GRID.lps_of((1, 2, 3)), (22, 26, 32))
    np.testing.assert_allclose(GRID.index_of((22, 26, 32)), (1, 2, 3))
    np.testing.assert_allclose(GRID.ijk_to_lps @ (3, 2, 1, 1), (22, 26, 32, 1))
    assert GRID.voxel_ml == pytest.approx(0.024)
    assert GRID.contains([(8.1, 20, 30), (7.9, 20, 30)]).tolist() == [True, False]


@given(storages)
def test_upright_undoes_any_storage(storage):
    stored = stored_as(VOLUME, storage)
    np.testing.assert_array_equal(stored.upright().voxels, VOLUME.voxels)
    assert stored.upright().grid.matches(GRID)
    np.testing.assert_array_equal(stored.grid.upright.undo(VOLUME.voxels), stored.voxels)


def test_a_crop_keeps_its_place():
    part = VOLUME.crop((slice(1, 3), slice(2, 4), slice(3, 5)))
    np.testing.assert_allclose(part.grid.origin_lps, (22, 26, 32))
    assert part.voxels[0, 0, 0] == VOLUME.voxels[1, 2, 3]


def test_a_turned_and_scaled_box_holds_its_own_volume():
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", (20, 30, 40), degrees=True).as_matrix() * (1, 1.5, 2)
    box, grid = Box((1, 2, 3), (30, 20, 10)).transformed(matrix), Grid.axial((70,) * 3, 1)
    assert box.mask(grid).sum() == pytest.approx(30 * 20 * 10 * 3, rel=0.01)
    assert all(box.contains(point) for point in grid.lps_of(np.argwhere(box.mask(grid))[::500]))


def test_corners_may_come_in_any_order():
    assert Box.from_corners((5, 0, 9), (1, 4, 3)) == Box((3, 2, 6), (4, 4, 6))


@pytest.mark.parametrize(("corner", "cause"), [((9, 0, 9), "no size"), ((np.nan, 1, 1), "finite"), ((1, 1), "three")])
def test_a_box_that_is_none_is_refused(corner, cause):
    with pytest.raises(InputError, match=cause):
        Box.from_corners((0, 0, 0), corner)


def test_blocks_meet_only_where_both_are_set():
    first, second = (Block.of(np.isin(VOLUME.voxels, values), GRID) for values in ((0, 26), (1, 25)))
    assert not first.overlaps(second)
    assert first.overlaps(Block.of(VOLUME.voxels > 25, GRID))
    np.testing.assert_array_equal(np.flatnonzero(first.full()), (0, 26))
    assert not Block.of(VOLUME.voxels < 0, GRID).full().any()
