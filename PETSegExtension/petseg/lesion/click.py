"""Placing and sizing a box from one point on a lesion."""

from dataclasses import dataclass

import numpy as np

from petseg.base.block import Block
from petseg.base.box import Box, Point, as_point
from petseg.base.limits import MAX_BOX_VOXELS
from petseg.base.margin import with_margin
from petseg.base.volume import Volume
from petseg.lesion.framing import cut_patch, filled_block
from petseg.lesion.hot_spots import runs_on, smoothed
from petseg.lesion.patch import BOX_MARGIN_MM, CONTEXT_MM
from petseg.lesion.refine.auto import segment_auto
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import Settings

# Most lesions fit the first cube. Inside a large tumour it sees only a hot spot or a cold core, so wider ones follow.
_SIDES_MM = (64.0, 130.0, 210.0)
_MISS_MM = 5.0  # How far beside a lesion a click still means it.
_GROWTH = 0.35  # A face that cuts the lesion moves out by this share of its length. More would frame its organ.
_LARGEST_SIDE_MM = 240.0
_MOST_ROUNDS = 6
_SHELL_MM = (5.0, 10.0)  # Just past most of a lesion's spill.
_AVID = 0.4  # The customary share of a lesion's uptake from which the tissue that joins it may be tumour too.
_NO_SPOT = 0.85  # A spot with this share of its uptake all round it is no lesion of its own.
_A_LARGER_WHOLE = 2.0  # Times the volume. Two looks at one lesion differ by far less.
_HELD = 0.8  # The share of a hot spot that its whole takes in. An organ beside a node takes in less.
_CENTRAL = 1 / 3  # Of the length, from the middle. Nearer the rim, a spot may be a lesion on an organ.
_SHORTEST_LIVER_MM = 150.0
_UNEVEN = 1.4  # Times the usual uptake. A healthy organ round a lesion stays under this, noise included.
_ROUGH = Settings(max_iterations=5)  # Only the extent is wanted here.


@dataclass(frozen=True, eq=False)
class _Found:
    region: Block
    hottest: Point
    next_box: Box | None
    """Moved out wherever the lesion's box cut it. None if it ends inside that box."""


def frame_click(volume: Volume, point: Point, first: Box | None = None) -> tuple[Box, Point | None]:
    """Return a box that clears the lesion at a point, and its hottest point; or the first box tried and None."""
    cubes = [Box(point, (side_mm,) * 3) for side_mm in _SIDES_MM]
    first = first or cubes[0]
    best = _followed(volume, first, point)
    for cube in cubes:
        if max(cube.size_mm) <= max(first.size_mm) or cube.voxels_spanned(volume.grid) > MAX_BOX_VOXELS:
            continue
        if best and _stands_alone(volume, best.region):
            break
        found = _followed(volume, cube, point)
        if found and (not best or _is_whole_of(volume, found.region, best.region)):
            best = found
    return (Box.around(best.region.points_lps(), BOX_MARGIN_MM), best.hottest) if best else (first, None)


def _stands_alone(volume: Volume, lesion: Block) -> bool:
    """Tell whether under a quarter of the tissue round a lesion is avid, so that at most a bridge leads away."""
    uptake, part, inner, outer = _surroundings(volume, lesion, *(with_margin(lesion, mm) for mm in _SHELL_MM))
    shell = uptake.voxels[outer & ~inner]
    return np.count_nonzero(shell > _AVID * np.median(uptake.voxels[part])) <= shell.size / 4


def _is_whole_of(volume: Volume, wider: Block, lesion: Block) -> bool:
    """Tell a large tumour round its hot spot from the organ in or on which a lesion lies."""
    if wider.volume_ml < _A_LARGER_WHOLE * lesion.volume_ml or wider.on(lesion.window)[lesion.voxels].mean() < _HELD:
        return False
    extent = Box.around(wider.points_lps(), _MISS_MM)
    central = np.abs(extent.fractions(lesion.points_lps().mean(axis=0))).max() <= _CENTRAL
    if central and max(extent.size_mm) < _SHORTEST_LIVER_MM and _stands_alone(volume, wider):
        return True
    uptake, whole, part = _surroundings(volume, wider, lesion)
    own, usual = np.median(uptake.voxels[part]), np.median(uptake.voxels[whole & ~part])
    level = np.clip(_UNEVEN * usual, _AVID * own, _NO_SPOT * own)
    return runs_on(uptake.like(uptake.voxels * whole), part, level)


def _surroundings(volume: Volume, middle: Block, *others: Block) -> tuple:
    """Return the smoothed uptake round one region, then that region and the others as masks on it."""
    window = volume.grid.window_around(middle.own_grid.corners_lps(), CONTEXT_MM)
    block, upright = filled_block(volume, window), volume.grid.crop(window).upright
    return block.like(smoothed(block)), *(upright.apply(region.on(window)) for region in (middle, *others))


def _followed(volume: Volume, box: Box, point: Point) -> _Found | None:
    """Return the lesion at the point, with the box moved out wherever it cuts the lesion."""
    found = _lesion_in(volume, box, point)
    for _ in range(_MOST_ROUNDS):
        if not (found and found.next_box) or max(found.next_box.size_mm) > _LARGEST_SIDE_MM:
            break
        if not (larger := _lesion_in(volume, found.next_box, point)):
            break
        found = larger
    return found


def _lesion_in(volume: Volume, box: Box, point: Point) -> _Found | None:
    patch, window, _ = cut_patch(volume, LesionRequest(box, seed=point))
    contour = segment_auto(patch, _ROUGH).contour
    points = patch.volume.grid.lps_of(np.argwhere(contour))
    if not (points.size and Box.around(points, _MISS_MM).contains(point)):
        return None
    ends = np.array([points.min(axis=0), points.max(axis=0)])
    cut = np.abs(ends - box.corners()[[0, -1]]) < max(_MISS_MM, volume.grid.spacing_mm.max())
    next_box = Box.around(ends + cut * _GROWTH * (ends - ends[::-1]), BOX_MARGIN_MM) if cut.any() else None
    region = Block.of_upright(contour, window, volume.grid)
    return _Found(region, as_point(points[patch.volume.voxels[contour].argmax()]), next_box)
