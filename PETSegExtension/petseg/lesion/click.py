"""Placing and sizing a box from one point on a lesion."""

from dataclasses import dataclass

import numpy as np

from petseg.base.box import Box, Point, as_point
from petseg.base.volume import Volume
from petseg.lesion.framing import cut_patch
from petseg.lesion.patch import BOX_MARGIN_MM
from petseg.lesion.refine.auto import segment_auto
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import Settings

# Most lesions fit the first cube. Inside a large tumour it sees only a hot spot or a cold core, so wider ones follow.
_SIDES_MM = (64.0, 130.0, 210.0)
_MISS_MM = 5.0  # How far beside a lesion a click still means it.
_GROWTH = 0.5  # A face that cuts the lesion moves out by this share of the lesion's length.
_LARGEST_SIDE_MM = 240.0
_MOST_ROUNDS = 5
_A_LARGER_WHOLE = 3.0  # Times the volume. Two looks at one lesion differ by far less.
_CENTRAL = 1 / 3  # Of the length, from the middle. A click nearer the rim means a lesion on an organ, not the organ.
_ROUGH = Settings(max_iterations=5)  # Only the extent is wanted here.


@dataclass(frozen=True, eq=False)
class _Found:
    points: np.ndarray
    hottest: Point
    whole: bool
    """Whether it ends inside its box."""
    next_box: Box


def frame_click(volume: Volume, point: Point) -> tuple[Box, Point | None]:
    """Return a box that clears the lesion at a point, and its hottest point; or a cube and None if there is none."""
    best = None
    for side_mm in _SIDES_MM:
        if best and np.ptp(best.points, axis=0).max() > side_mm / 2:
            continue
        found = _followed(volume, Box(point, (side_mm,) * 3), point)
        if best and not (found and _is_its_whole(found, best, point)):
            break
        best = found
    return (Box.around(best.points, BOX_MARGIN_MM), best.hottest) if best else (Box(point, (_SIDES_MM[0],) * 3), None)


def _is_its_whole(wider: _Found, part: _Found, point: Point) -> bool:
    central = np.abs(Box.around(wider.points, _MISS_MM).fractions(point)).max() <= _CENTRAL
    return bool(wider.whole and central and len(wider.points) > _A_LARGER_WHOLE * len(part.points))


def _followed(volume: Volume, box: Box, point: Point) -> _Found | None:
    """Return the lesion at the point, with the box moved out wherever it cuts the lesion."""
    found = _lesion_in(volume, box, point)
    for _ in range(_MOST_ROUNDS):
        if not found or found.whole or max(found.next_box.size_mm) > _LARGEST_SIDE_MM:
            break
        if not (larger := _lesion_in(volume, found.next_box, point)):
            break
        found = larger
    return found


def _lesion_in(volume: Volume, box: Box, point: Point) -> _Found | None:
    patch, _, _ = cut_patch(volume, LesionRequest(box, seed=point))
    contour = segment_auto(patch, _ROUGH).contour
    points = patch.volume.grid.lps_of(np.argwhere(contour))
    if not (points.size and Box.around(points, _MISS_MM).contains(point)):
        return None
    ends = np.array([points.min(axis=0), points.max(axis=0)])
    cut = np.abs(ends - box.corners()[[0, -1]]) < max(_MISS_MM, volume.grid.spacing_mm.max())
    next_box = Box.around(ends + cut * _GROWTH * (ends - ends[::-1]), BOX_MARGIN_MM)
    return _Found(points, as_point(points[patch.volume.voxels[contour].argmax()]), not cut.any(), next_box)
