"""Placing and sizing a box from one point on a lesion."""

import numpy as np

from petseg.base.box import Box, Point, as_point
from petseg.base.volume import Volume
from petseg.lesion.framing import cut_patch
from petseg.lesion.patch import BOX_MARGIN_MM
from petseg.lesion.registry import SEGMENTERS
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import Settings

_FIRST_SIDE_MM = 50.0
_MOST_ROUNDS = 8


def frame_click(volume: Volume, point: Point) -> tuple[Box, Point | None]:
    """Return the box, and the lesion's hottest point if there is a lesion."""
    box, seed, settings = Box(point, (_FIRST_SIDE_MM,) * 3), None, Settings("fhmc")
    for _ in range(_MOST_ROUNDS):
        patch, _, _ = cut_patch(volume, LesionRequest(box))
        contour = SEGMENTERS[settings.method](patch, settings).contour
        if not contour.any():
            break
        points = patch.volume.grid.lps_of(np.argwhere(contour))
        seed = as_point(points[patch.volume.voxels[contour].argmax()])
        previous, box = box, Box.around(points, BOX_MARGIN_MM)
        if np.abs(box.corners() - previous.corners()).max() < BOX_MARGIN_MM / 2:
            break
    return box, seed
