"""Growing a mask by a distance."""

import math

import numpy as np

from petseg.base.block import Block
from petseg.base.errors import InputError
from petseg.base.limits import MAX_IMAGE_VOXELS, refuse_past

MAX_MARGIN_MM = 100.0


def with_margin(mask: Block, margin_mm: float) -> Block:
    """Return the mask with a margin, which may reach past the grid.

    A voxel joins if its centre is within the margin of the centre of one of the mask's outer faces. Measured from
    voxel centres instead, a 5 mm margin on 3 mm slices would be 3 mm.
    """
    if not 0 <= margin_mm <= MAX_MARGIN_MM:
        raise InputError(f"The margin must be between 0 and {MAX_MARGIN_MM:g} mm, but is {margin_mm:g}.")
    spacing_mm = mask.grid.spacing_mm
    reach = [int(margin_mm / step_mm + 0.5) for step_mm in spacing_mm]
    window = tuple(slice(part.start - far, part.stop + far) for part, far in zip(mask.window, reach, strict=True))
    refuse_past(MAX_IMAGE_VOXELS // 4, math.prod(mask.grid.crop(window).shape), "The mask with its margin", "voxels")
    # Squared distances add over the axes, and a face's centre is half a step nearer along exactly one of them.
    to_centre = to_face = np.where(mask.voxels, np.float32(0), np.float32(np.inf))
    for axis, (far, step_mm) in enumerate(zip(reach, spacing_mm, strict=True)):
        steps = np.abs(np.arange(-far, far + 1))
        whole, less_half = (steps * step_mm) ** 2, (np.maximum(steps - 0.5, 0) * step_mm) ** 2
        to_face = np.minimum(_spread(to_face, whole, axis), _spread(to_centre, less_half, axis))
        if axis < 2:
            to_centre = _spread(to_centre, whole, axis)
    return Block(to_face < margin_mm**2 + 1e-4, window, mask.grid)


def _spread(costs: np.ndarray, added: np.ndarray, axis: int) -> np.ndarray:
    """Return the least sum of a voxel's cost and the cost of moving from it. The axis grows to hold every move."""
    shape = list(costs.shape)
    shape[axis] += len(added) - 1
    least = np.full(shape, np.inf, np.float32)
    for start, extra in enumerate(added):
        part = least[(slice(None),) * axis + (slice(start, start + costs.shape[axis]),)]
        np.minimum(part, costs + np.float32(extra), out=part)
    return least
