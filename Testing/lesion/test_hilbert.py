import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from petseg.lesion.hilbert import hilbert_order


def path(shape):
    return np.transpose(np.unravel_index(hilbert_order(shape), shape))


@given(st.tuples(*[st.integers(1, 20)] * 3))
def test_the_path_visits_every_voxel_of_any_block_once(shape):
    np.testing.assert_array_equal(np.sort(hilbert_order(shape)), np.arange(np.prod(shape)))


@pytest.mark.parametrize("side", [2, 4, 16])
def test_on_a_cube_each_step_is_to_a_neighbour_and_each_octant_is_finished_in_turn(side):
    points = path((side,) * 3)
    assert (np.abs(np.diff(points, axis=0)).sum(axis=1) == 1).all()
    assert (np.ptp(points.reshape(8, -1, 3), axis=1) == side // 2 - 1).all()


@given(st.tuples(*[st.integers(2, 24)] * 3))
def test_the_path_jumps_only_between_faces_of_the_block(shape):
    points = path(shape)
    on_face = (points == np.array(shape) - 1).any(axis=1)
    jumps = np.abs(np.diff(points, axis=0)).sum(axis=1) > 1
    assert (on_face[:-1] & on_face[1:])[jumps].all()
