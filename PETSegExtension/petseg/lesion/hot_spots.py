"""Telling touching hot spots apart by the valley in uptake between them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from petseg.base.block import Block
from petseg.base.box import Point
from petseg.base.margin import with_margin
from petseg.base.volume import Volume

_SMOOTHING_MM = 1.7  # A deviation; 4 mm at half maximum steadies noise, and keeps the valleys that a scanner leaves.
ALMOST_AS_HOT = 2 / 3  # PERCIST measures a lesion from 1.5 times the liver, so the liver round one stays under this.
_SPILL_MM = 8.0  # How far a scanner's blur carries a lesion's uptake.
_LEAST_RUN_ML = 10.0  # More than a vessel or a speck of noise adds.


def smoothed(volume: Volume) -> np.ndarray:
    return ndimage.gaussian_filter(volume.voxels, _SMOOTHING_MM / volume.grid.spacing_mm, mode="nearest")


def runs_on(uptake: Volume, lesion: np.ndarray, level: float) -> bool:
    """Tell whether uptake above a level leads from a lesion, past its spill, to at least as much tissue again."""
    own = Block.of(lesion, uptake.grid)
    labels, _ = ndimage.label(lesion | (uptake.voxels > level))
    beyond = np.isin(labels, np.unique(labels[lesion])) & (with_margin(own, _SPILL_MM).full() == 0)
    return int(np.count_nonzero(beyond)) * uptake.grid.voxel_ml > max(own.volume_ml, _LEAST_RUN_ML)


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
