"""Telling touching hot spots apart by the valley in uptake between them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from petseg.base.box import Point
from petseg.base.volume import Volume

_SMOOTHING_MM = 2.0  # A deviation under the scanner's own, which calms noise and keeps the valleys.


def smoothed(volume: Volume) -> np.ndarray:
    return ndimage.gaussian_filter(volume.voxels, _SMOOTHING_MM / volume.grid.spacing_mm, mode="nearest")


def summit_above(uptake: np.ndarray, index: np.ndarray) -> tuple[int, ...]:
    """Return the local maximum that steepest ascent reaches from the voxel nearest to a fractional index."""
    here = np.clip(np.round(index).astype(int), 0, np.array(uptake.shape) - 1)
    while True:
        corner = np.maximum(here - 1, 0)
        around = uptake[tuple(slice(start, middle + 2) for start, middle in zip(corner, here, strict=True))]
        if around.max() <= uptake[tuple(here)]:
            return tuple(here.tolist())
        here = corner + np.unravel_index(around.argmax(), around.shape)


def territory(volume: Volume, seed: Point, rivals: Sequence[Point]) -> np.ndarray:
    """Return the voxels on the seed's side of the valleys that part it from the rivals.

    Where a rival lies on the seed's own hill there is no valley, and the cut runs halfway between the two points.
    """
    import SimpleITK as sitk

    grid, uptake = volume.grid, smoothed(volume)
    summit = summit_above(uptake, grid.index_of(seed))
    markers, kept = np.zeros(grid.shape, np.uint8), np.ones(grid.shape, bool)
    markers[summit] = 1
    for rival in rivals:
        rival_summit = summit_above(uptake, grid.index_of(rival))
        if rival_summit == summit:
            kept &= grid.coordinate(np.subtract(rival, seed), np.add(rival, seed) / 2) < 0
        else:
            markers[rival_summit] = 2
    basins = sitk.MorphologicalWatershedFromMarkers(
        sitk.GetImageFromArray(-uptake), sitk.GetImageFromArray(markers), markWatershedLine=False
    )
    return kept & (sitk.GetArrayViewFromImage(basins) == 1)
