"""The 3D Hilbert-Peano path, which turns a block of voxels into a chain that keeps neighbours close."""

from functools import lru_cache

import numpy as np

# The curve enters a cube at corner (-, -, -) and leaves it at (+, -, -). Each row is one octant, in the order of
# the visit: where it lies, the corner at which the curve enters it, and the axis along which its exit lies.
_OCTANTS = (
    ((-1, -1, -1), (-1, -1, -1), 2),
    ((-1, -1, +1), (-1, -1, -1), 1),
    ((-1, +1, +1), (-1, -1, -1), 1),
    ((-1, +1, -1), (-1, +1, +1), 0),
    ((+1, +1, -1), (-1, +1, +1), 0),
    ((+1, +1, +1), (+1, +1, -1), 1),
    ((+1, -1, +1), (+1, +1, -1), 1),
    ((+1, -1, -1), (+1, -1, +1), 2),
)
_PLACES = np.array([place for place, _, _ in _OCTANTS], np.float32)
_TURNS = np.array([-np.roll(np.eye(3), axis, axis=1) * entry for _, entry, axis in _OCTANTS], np.float32)


@lru_cache(maxsize=4)  # A box that is dragged keeps its shape.
def hilbert_order(shape: tuple[int, ...]) -> np.ndarray:
    """Return the flat index of each voxel of a block, in the order of the path.

    Departure from the paper, whose curve needs a cube with a side of 2ⁿ: we follow the curve of the smallest such cube
    and skip what lies outside the block. No padding voxel enters the chain, and it jumps only at the block's faces.
    """
    side = 1 << (max(shape) - 1).bit_length()
    corners: np.ndarray = np.zeros((1, 3), np.float32)  # Floats hold these whole numbers, and multiply faster.
    turns = np.eye(3, dtype=np.float32)[None]
    while side > 1:
        side //= 2
        children = corners[:, None] + (_PLACES @ turns + 1) * (side / 2)
        parent, octant = np.nonzero((children < shape).all(axis=2))
        corners = children[parent, octant]
        if side > 1:
            turns = _TURNS[octant] @ turns[parent]
    order = np.asarray(np.ravel_multi_index(tuple(corners.T.astype(np.intp)), shape))
    order.flags.writeable = False
    return order
