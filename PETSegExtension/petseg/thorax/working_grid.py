"""Both methods work on an axial grid of about 4 mm, the paper's, whatever the scan's own."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from scipy import ndimage

from petseg.base import units
from petseg.base.errors import InputError
from petseg.base.grid import Grid
from petseg.base.volume import Volume
from petseg.thorax.attenuation import Calibration

_SPACING_MM = 4.0
_KEPT_SPACING_MM = (2.9, 5.5)  # Resampling blurs, so a spacing in this range is kept.
_EXTENT_RANGE_MM = (30, 2600)  # From the thinnest slab that can show a heart to a total-body scanner's reach.
_SLAB_VOXELS = 2**20


def slabs(shape: tuple[int, ...], multiple: int = 1) -> Iterator[slice]:
    """Yield runs of slices that are small enough to stay in the processor's cache."""
    step = multiple * max(1, _SLAB_VOXELS // (multiple * shape[1] * shape[2]))
    return (slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step))


def _binned(volume: Volume, calibration: Calibration, factors: np.ndarray) -> Volume:
    shape = np.array(volume.grid.shape) // factors
    whole = volume.voxels[tuple(slice(size) for size in shape * factors)]
    parts = []
    for slab in slabs(whole.shape, factors[0]):
        values = calibration.per_cm(whole[slab])
        for factor in factors:
            values = np.moveaxis(reduce(np.add, (values[first::factor] for first in range(factor))), 0, -1)
        parts.append(values / np.float32(factors.prod()))
    matrix = volume.grid.ijk_to_lps * [*factors[::-1], 1]
    matrix[:3, 3] = volume.grid.lps_of((factors - 1) / 2)
    return Volume(np.ascontiguousarray(np.concatenate(parts)), Grid(tuple(shape.tolist()), matrix), units.PER_CM)


def working_image(volume: Volume, calibration: Calibration) -> Volume:
    """Return the scan in 1/cm, with k, j and i running exactly up, back and left."""
    upright = volume.upright()
    extent_mm = upright.grid.spacing_mm * upright.grid.shape
    if extent_mm.min() < _EXTENT_RANGE_MM[0] or extent_mm.max() > _EXTENT_RANGE_MM[1]:
        size = " × ".join(f"{side:.0f}" for side in extent_mm[::-1])
        raise InputError(f"No pair of lungs was found: the image measures {size} mm, which cannot show a chest.")
    factors = np.maximum(1, np.round(_SPACING_MM / upright.grid.spacing_mm)).astype(int)
    binned = _binned(upright, calibration, factors)
    spacing = binned.grid.spacing_mm
    spacing = np.where((spacing > _KEPT_SPACING_MM[0]) & (spacing < _KEPT_SPACING_MM[1]), spacing, _SPACING_MM)
    corners = binned.grid.corners_lps()
    shape = np.round(np.ptp(corners, axis=0)[::-1] / spacing).astype(int) + 1
    grid = Grid.axial(tuple(shape.tolist()), spacing, corners.min(axis=0))
    if not grid.matches(binned.grid):
        matrix, offset = binned.grid.index_map_from(grid)
        voxels = ndimage.affine_transform(binned.voxels, matrix, offset, grid.shape, order=1, mode="nearest")
        return Volume(voxels, grid, units.PER_CM)
    return Volume(binned.voxels, grid, units.PER_CM)


def nearest_on(labels: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """Return the label nearest to each voxel of an upright grid."""
    matrix, offset = source.index_map_from(target)
    steps = np.diag(matrix)
    if (np.abs(matrix - np.diag(steps)) @ target.shape).max() > 0.01:
        return ndimage.affine_transform(labels, matrix, offset, target.shape, order=0, mode="nearest")
    for axis in (2, 1, 0):
        index = np.round(offset[axis] + steps[axis] * np.arange(target.shape[axis])).astype(int)
        labels = labels.take(index, axis, mode="clip")
    return labels


def sampled(voxels: np.ndarray, grid: Grid, points_lps: np.ndarray) -> np.ndarray:
    """Interpolate at points shaped (..., 3). Past the grid, its outermost voxels are repeated."""
    index = np.moveaxis(grid.index_of(points_lps), -1, 0)
    return ndimage.map_coordinates(voxels, index, np.float32, order=1, mode="nearest")
