"""A slice's mask as polygons, and back. Points are (j, i) indices, so pixel edges lie at halves."""

from collections.abc import Sequence

import numpy as np

MAX_POINTS = 2000  # Then a contour's text fits the 65,534 bytes that explicit VR, and so IHE-RO, allows.
# A pixel's sides in clockwise order are top, right, bottom and left.
_START_CORNER = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5)])
_TOP, _RIGHT, _BOTTOM, _LEFT = range(4)


def trace(mask: np.ndarray) -> list[np.ndarray]:
    """Return polygons along the pixels' edges, whose areas add up to the mask's exactly.

    Each island is one polygon. A hole is joined to the outline round it by a channel of no width (a keyhole), since
    many readers fill nested polygons.
    """
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return []
    cropped = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return [polygon + np.array((rows[0], columns[0])) for polygon in _trace_cropped(cropped)]


def _trace_cropped(mask: np.ndarray) -> list[np.ndarray]:
    inside = np.pad(mask, 1)
    sides = np.zeros((*inside.shape, 4), bool)
    for side, neighbours in enumerate((inside[:-2, 1:-1], inside[1:-1, 2:], inside[2:, 1:-1], inside[1:-1, :-2])):
        np.greater(mask, neighbours, out=sides[1:-1, 1:-1, side])
    loops = _loops(sides)
    # In raster order an island's first edge is a top side, and a hole's is the bottom side of the pixel above it.
    if holes := [int(loop[0]) // 4 for loop in loops if loop[0] % 4 == _BOTTOM]:
        for j, i in (divmod(pixel, inside.shape[1]) for pixel in holes):
            while inside[j, i - 1] and inside[j, i]:
                sides[j, i - 1, _RIGHT] = sides[j, i, _LEFT] = True
                j -= 1
        loops = _loops(sides)
    corners = [loop[loop % 4 != np.roll(loop, 1) % 4] for loop in loops]
    if max(map(len, corners)) > MAX_POINTS:
        half = len(mask) // 2
        return [*trace(mask[:half]), *(polygon + np.array((half, 0)) for polygon in trace(mask[half:]))]
    return [np.column_stack(divmod(edges // 4, inside.shape[1])) - 1 + _START_CORNER[edges % 4] for edges in corners]


def _loops(sides: np.ndarray) -> list[np.ndarray]:
    """Chain the marked pixel sides, each known by its flat index, into closed clockwise walks."""
    is_edge, width = sides.ravel(), sides.shape[1]
    edges = np.flatnonzero(is_edge)
    side, ahead = edges % 4, 4 * np.array((1, width, -1, -width))
    round_own_pixel = edges - side + (side + 1) % 4
    straight_on = edges + ahead[side]
    round_the_bend = straight_on + ahead[side - 1] - side + (side - 1) % 4
    following = np.where(
        is_edge[round_own_pixel], round_own_pixel, np.where(is_edge[straight_on], straight_on, round_the_bend)
    )
    successors, loops = np.searchsorted(edges, following).tolist(), []
    for start in range(len(edges)):
        walk, edge = [], start
        while (after := successors[edge]) >= 0:
            walk.append(edge)
            successors[edge], edge = -1, after
        if walk:
            loops.append(edges[walk])
    return loops


def fill(polygons: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Return the pixels whose centres are inside an odd number of the polygons, so nested ones make holes."""
    starts = np.concatenate(polygons)
    ends = np.concatenate([np.roll(polygon, -1, axis=0) for polygon in polygons])
    first_row, last_row = np.ceil(np.sort((starts[:, 0], ends[:, 0]), axis=0)).clip(0, shape[0]).astype(int)
    counts = last_row - first_row
    edge = np.repeat(np.arange(len(starts)), counts)
    rows = np.arange(len(edge)) - (np.cumsum(counts) - last_row)[edge]
    start, span = starts[edge], (ends - starts)[edge]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) / span[:, 0] * span[:, 1]).clip(0, shape[1]).astype(int)
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    np.bitwise_xor.at(crossings, (rows, columns), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].view(bool)
