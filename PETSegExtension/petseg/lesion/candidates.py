"""Proposing hot spots across a whole scan. Normal uptake is proposed too: only the reader can tell."""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from petseg.base.block import Block
from petseg.base.box import Box, Point, as_point
from petseg.base.limits import refuse_past
from petseg.base.volume import Volume
from petseg.lesion.patch import BOX_MARGIN_MM
from petseg.lesion.regions import ALL_NEIGHBOURS

MAX_CANDIDATES = 1000  # More than anyone can review: the level is inside the noise.


@dataclass(frozen=True, eq=False)
class Candidate:
    region: Block
    """The connected voxels at or above the level."""
    max: float
    hottest_lps: Point
    box: Box
    scan: Volume = field(repr=False)


def candidates_above(volume: Volume, level: float, min_volume_ml: float) -> list[Candidate]:
    """Return the connected regions at or above a level, hottest first."""
    grid = volume.grid
    hot = Block.of((volume.voxels >= level) & (volume.voxels < np.inf), grid)
    if not hot.voxels.size:
        return []
    labels, _ = ndimage.label(hot.voxels, ALL_NEIGHBOURS)
    large = np.flatnonzero(np.bincount(labels[hot.voxels]) * grid.voxel_ml >= max(min_volume_ml, grid.voxel_ml))
    refuse_past(MAX_CANDIDATES, large.size, f"At a level of {level:g} the scan", "hot spots")
    windows, candidates = ndimage.find_objects(labels), []
    for label in large:
        region = hot.part(labels[windows[label - 1]] == label, windows[label - 1])
        values, points = volume.voxels[region.window][region.voxels], region.points_lps()
        hottest, box = as_point(points[values.argmax()]), Box.around(points, BOX_MARGIN_MM)
        candidates.append(Candidate(region, float(values.max()), hottest, box, volume))
    return sorted(candidates, key=lambda candidate: -candidate.max)
