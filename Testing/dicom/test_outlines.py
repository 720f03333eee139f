import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from petseg.dicom.outlines import MAX_POINTS, fill, trace


def area(polygon):
    j, i = polygon.T
    return (i @ np.roll(j, -1) - j @ np.roll(i, -1)) / 2


@given(st.integers(0, 999), st.floats(0.05, 0.95))
def test_any_mask_is_one_polygon_for_each_island_with_its_exact_area(seed, density):
    mask = np.random.default_rng(seed).random((17, 23)) < density
    polygons = trace(mask)
    assert len(polygons) == ndimage.label(mask)[1]
    assert [area(polygon) for polygon in polygons] == [fill([polygon], mask.shape).sum() for polygon in polygons]
    assert np.array_equal(sum(fill([polygon], mask.shape) for polygon in polygons), mask)


def test_a_square_does_not_shrink_and_one_pixel_has_four_corners():
    assert [area(polygon) for polygon in trace(np.ones((10, 10), bool))] == [100]
    assert trace(np.ones((1, 1), bool))[0].tolist() == [[-0.5, -0.5], [-0.5, 0.5], [0.5, 0.5], [0.5, -0.5]]


def test_a_very_long_outline_is_split():
    mask = np.random.default_rng(0).random((120, 120)) < 0.8
    polygons = trace(mask)
    assert max(map(len, polygons)) <= MAX_POINTS
    assert np.array_equal(fill(polygons, mask.shape), mask)


def test_nested_polygons_of_other_programs_make_a_ring_with_an_island():
    square = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    assert fill([4 + square * size for size in (3.5, 2.5, 0.5)], (9, 9)).sum() == 49 - 25 + 1
