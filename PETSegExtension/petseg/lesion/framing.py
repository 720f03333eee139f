"""Cutting a method's patch out of a scan, and noticing when a lesion meets its limits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from petseg.base import units
from petseg.base.block import Block
from petseg.base.box import Box, as_point
from petseg.base.errors import Flag, InputError
from petseg.base.grid import Window
from petseg.base.limits import MAX_BOX_VOXELS, refuse_past
from petseg.base.volume import Volume
from petseg.lesion.patch import BOX_MARGIN_MM, CONTEXT_MM, Patch
from petseg.lesion.regions import voxels_at
from petseg.lesion.request import LesionRequest

TOUCHES_BOX = Flag("touches_box", "The lesion touches the edge of the box, so it may be cut short: enlarge the box.")
TOUCHES_SCAN_EDGE = Flag("touches_scan_edge", "The lesion touches the edge of the scan, so part of it may be missing.")
UNMEASURED = Flag("unmeasured_voxels", "The box holds voxels that are not numbers; they are left out of the lesion.")
MAX_POINTS = 250  # Territories are numbered in uint8.
_CONTRADICTION = "A “not this” point lies exactly on the lesion's own point."
_ROUNDING_MM = 1e-3
_FEWEST_VOXELS = 8  # Two along each axis.


def filled_block(volume: Volume, window: Window) -> Volume:
    """Return an upright float32 copy of a block, in which a voxel that is no number takes the nearest value."""
    block = volume.crop(window).upright()
    voxels = np.array(block.voxels, np.float32, order="C")
    missing = ~np.isfinite(voxels)
    if missing.all():
        raise InputError("No voxel in or near the box is a number.")
    if missing.any():
        voxels = voxels[tuple(ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True))]
    return replace(block, voxels=voxels)


def check_marks(volume: Volume, request: LesionRequest) -> None:
    """Refuse a scan on which no lesion can be outlined, or points that no contour could obey."""
    grid = volume.grid
    if min(grid.shape) < 2:
        raise InputError("The image is a single slice, and a 3D scan is needed.")
    if volume.unit in units.OF_ATTENUATION:
        raise InputError(f"The image is a CT or an attenuation map, in {volume.unit}, and lesions are found on PET.")
    refuse_past(MAX_POINTS, len(request.points) + len(request.not_this), "The lesion", "points")
    ruled_out = set(zip(*voxels_at(grid, request.not_this), strict=True))
    if request.box and not request.points and request.box.center in request.not_this:
        raise InputError(_CONTRADICTION)
    for point in request.points:
        if not (voxel := next(zip(*voxels_at(grid, [point]), strict=True), None)):
            raise InputError(f"The point lies outside the image, which spans {grid.span_text()}.")
        if voxel in ruled_out:
            raise InputError(_CONTRADICTION)
        if not np.isfinite(volume.voxels[voxel]):
            raise InputError("A point on the lesion lies on a voxel that is not a number.")
        if any(box.contains(point) for box in request.excluded):
            raise InputError("A point on the lesion lies in an excluded region.")


def box_holding(box: Box, points: ArrayLike) -> Box:
    """Return the box, with its faces moved out to clear any of the points that lie outside it."""
    half_mm, offsets_mm = np.divide(box.size_mm, 2), box.fractions(np.reshape(points, (-1, 3))) * box.size_mm
    outside_mm = offsets_mm[(np.abs(offsets_mm) > half_mm + _ROUNDING_MM).any(axis=1)]
    if not outside_mm.size:
        return box
    low = np.minimum(-half_mm, outside_mm.min(axis=0) - BOX_MARGIN_MM)
    high = np.maximum(half_mm, outside_mm.max(axis=0) + BOX_MARGIN_MM)
    return Box(as_point(box.center + (low + high) / 2 @ np.array(box.axes)), as_point(high - low), box.axes)


def cut_patch(volume: Volume, box: Box, excluded: Sequence[Box]) -> tuple[Patch, Window, tuple[Flag, ...]]:
    """Return the patch of a box, its window on the scan, and what the user must know of it."""
    grid = volume.grid
    refuse_past(MAX_BOX_VOXELS, box.voxels_spanned(grid), "The box", "voxels")
    window = grid.window_around(box.corners(), CONTEXT_MM)
    upright = grid.crop(window).upright
    inside = box.mask(upright.grid)
    if np.count_nonzero(inside) < _FEWEST_VOXELS:
        raise InputError(_why_too_few(volume, box, inside))
    measured = np.isfinite(upright.apply(volume.voxels[window]))
    flags = (UNMEASURED,) if (inside & ~measured).any() else ()
    inside &= measured
    block = filled_block(volume, window)
    if not inside.any():
        raise InputError("No voxel in the box is a number.")
    if np.ptp(values := block.voxels[inside]) == 0:
        raise InputError(f"Every voxel in the box has the same value ({values[0]:g}), so there is nothing to segment.")
    for each in excluded:
        inside &= ~each.mask(block.grid)
    if not inside.any():
        raise InputError("The exclusions cover the whole box.")
    return Patch(block, box, inside), window, flags


def _why_too_few(volume: Volume, box: Box, inside: np.ndarray) -> str:
    if inside.any() or volume.grid.contains(box.center):
        return f"The box is too small to segment: it holds {np.count_nonzero(inside)} of the image's voxels."
    return f"The box lies outside the image, which spans {volume.grid.span_text()}."


def extent_flags(contour: Block, box: Box) -> tuple[Flag, ...]:
    """Flag a trimmed contour that meets the edge of the box or of the scan."""
    grid = contour.grid
    window = grid.window_around(contour.own_grid.corners_lps(), grid.spacing_mm.max())
    touches_box = (ndimage.binary_dilation(contour.on(window)) & ~box.mask(grid.crop(window))).any()
    touches_scan = any(part.start == 0 or part.stop == n for part, n in zip(contour.window, grid.shape, strict=True))
    raised = {TOUCHES_BOX: touches_box, TOUCHES_SCAN_EDGE: touches_scan}
    return tuple(flag for flag in raised if raised[flag])
