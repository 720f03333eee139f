"""Placing and sizing a box from one point on a lesion."""

import numpy as np

from petseg.base.box import Box, Point, as_point
from petseg.base.volume import Volume
from petseg.lesion.framing import cut_patch
from petseg.lesion.patch import BOX_MARGIN_MM
from petseg.lesion.refine.auto import segment_auto
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import Settings

# Most lesions fit the first cube. In the cold core of a large tumour only a later one reaches the avid rim.
_FIRST_SIDES_MM = (64.0, 120.0, 200.0)
_MISS_MM = 5.0  # How far beside a lesion a click still means it.
_GROWTH = 0.5  # A face that cuts the lesion moves out by this share of the lesion's length.
_LARGEST_SIDE_MM = 240.0
_MOST_ROUNDS = 5
_ROUGH = Settings(max_iterations=5)  # Only the extent is wanted here.


def frame_click(volume: Volume, point: Point) -> tuple[Box, Point | None]:
    """Return a box that clears the lesion at a point, and its hottest point; or a cube and None if there is none."""
    for side_mm in _FIRST_SIDES_MM:
        box = Box(point, (side_mm,) * 3)
        if found := _lesion_in(volume, box, point):
            break
    else:
        return Box(point, (_FIRST_SIDES_MM[0],) * 3), None
    reach_mm = max(_MISS_MM, volume.grid.spacing_mm.max())
    for _ in range(_MOST_ROUNDS):
        low, high = found[0].min(axis=0), found[0].max(axis=0)
        cut_low, cut_high = low - box.corners()[0] < reach_mm, box.corners()[-1] - high < reach_mm
        if not (cut_low.any() or cut_high.any()):
            break
        growth = _GROWTH * (high - low)
        box = Box.around(np.array([low - cut_low * growth, high + cut_high * growth]), BOX_MARGIN_MM)
        if max(box.size_mm) > _LARGEST_SIDE_MM or not (larger := _lesion_in(volume, box, point)):
            break
        found = larger
    points, hottest = found
    return Box.around(points, BOX_MARGIN_MM), hottest


def _lesion_in(volume: Volume, box: Box, point: Point) -> tuple[np.ndarray, Point] | None:
    """Return the voxel centres and hottest point of the box's lesion, if it is the one at the point."""
    patch, _, _ = cut_patch(volume, LesionRequest(box, seed=point))
    contour = segment_auto(patch, _ROUGH).contour
    points = patch.volume.grid.lps_of(np.argwhere(contour))
    if not (points.size and Box.around(points, _MISS_MM).contains(point)):
        return None
    return points, as_point(points[patch.volume.voxels[contour].argmax()])
