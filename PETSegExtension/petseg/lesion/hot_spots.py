"""Telling touching hot spots apart by the valley in uptake between them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from petseg.base.block import Block
from petseg.base.box import Point
from petseg.base.margin import with_margin
from petseg.base.volume import Volume
from petseg.lesion.regions import voxels_at

_SMOOTHING_MM = 1.7  # A deviation; 4 mm at half maximum steadies noise, and keeps the valleys that a scanner leaves.
ALMOST_AS_HOT = 2 / 3  # PERCIST measures a lesion from 1.5 times the liver, so the liver round one stays under this.
SPILL_MM = 8.0  # How far a scanner's blur carries a lesion's uptake.
_VALLEY = 0.85  # The share of a hill's top that a valley falls under. Noise makes shallower ones.
_WELL_WITHIN = 0.4  # Of a region's greatest depth. In a ball, that leaves out the outer four fifths of the volume.
_LEAST_RUN_ML = 10.0  # More than a vessel or a speck of noise adds.


def smoothed(volume: Volume) -> np.ndarray:
    return ndimage.gaussian_filter(volume.voxels, _SMOOTHING_MM / volume.grid.spacing_mm, mode="nearest")


def runs_on(uptake: Volume, lesion: np.ndarray, level: float) -> bool:
    """Tell whether uptake above a level leads from a lesion, past its spill, to at least as much tissue again."""
    own = Block.of(lesion, uptake.grid)
    labels, _ = ndimage.label(lesion | (uptake.voxels > level))
    beyond = np.isin(labels, np.unique(labels[lesion])) & (with_margin(own, SPILL_MM).full() == 0)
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


def basins(uptake: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Spread uint8 markers over all voxels, so that they meet in the valleys of uptake."""
    import SimpleITK as sitk

    flooded = sitk.MorphologicalWatershedFromMarkers(
        sitk.GetImageFromArray(-uptake), sitk.GetImageFromArray(markers), markWatershedLine=False
    )
    return sitk.GetArrayFromImage(flooded)


def territories(volume: Volume, points: Sequence[Point]) -> np.ndarray:
    """Return the number of the point, from 1, to which each voxel belongs. Each point keeps its own voxel.

    They meet in the valleys between the points' hills. Points on one hill have no valley, and meet halfway.
    """
    grid, uptake = volume.grid, smoothed(volume)
    summits = [summit_above(uptake, grid.index_of(point)) for point in points]
    markers = np.zeros(grid.shape, np.uint8)
    for summit in summits:
        markers[summit] = summits.index(summit) + 1
    labels = basins(uptake, markers)
    for number, (point, summit) in enumerate(zip(points, summits, strict=True), 1):
        for earlier in range(number - 1):
            if summits[earlier] == summit:
                rival = points[earlier]
                nearer = grid.coordinate(np.subtract(point, rival), np.add(point, rival) / 2) >= 0
                labels[(labels == earlier + 1) & nearer] = number
    for number, point in enumerate(points, 1):
        labels[voxels_at(grid, [point])] = number
    return labels


def beyond_valleys(volume: Volume, own: Sequence[Point], rivals: Sequence[Point], region: np.ndarray) -> np.ndarray:
    """Return the voxels of a region's hills that have a rival point well within them and a valley to the own points."""
    grid, uptake = volume.grid, smoothed(volume)
    markers = np.zeros(grid.shape, np.uint8)
    for point in own:
        markers[summit_above(uptake, grid.index_of(point))] = 1
    summits = [summit_above(uptake, grid.index_of(point)) for point in rivals]
    for point, summit in zip(rivals, summits, strict=True):
        is_high = (uptake[voxels_at(grid, [point])] >= ALMOST_AS_HOT * uptake[summit]).any()
        if region[summit] and is_high and not markers[summit]:
            labels, _ = ndimage.label(uptake >= _VALLEY * uptake[summit])
            if not (markers[labels == labels[summit]] == 1).any():
                markers[summit] = markers.max() + 1
    beyond = np.zeros_like(region)
    if markers.max() > 1:
        hills = basins(uptake, markers)
        for point, summit in zip(rivals, summits, strict=True):
            hill = hills == markers[summit]
            if markers[summit] > 1 and _is_well_within(Block.of(hill & region, grid), point):
                beyond |= hill
    return beyond


def _is_well_within(region: Block, point: Point) -> bool:
    """Tell a point that means a whole region from one that only trims its rim."""
    depths_mm = ndimage.distance_transform_edt(np.pad(region.voxels, 1), region.grid.spacing_mm)[1:-1, 1:-1, 1:-1]
    return bool((depths_mm[voxels_at(region.own_grid, [point])] >= _WELL_WITHIN * depths_mm.max()).any())
