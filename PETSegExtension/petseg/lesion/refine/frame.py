"""The small lattice on which the network sees a region, whatever the region's size and the scan's voxels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from petseg.base.block import bounding_window

CELLS = 32
_SURROUND_MM = 8.0  # About one scanner resolution, so that the blurred edge fades within the frame.
_SURROUND_SHARE = 0.04  # More than a cell, for regions whose cells are wider than the blur.
_SMALLEST_SIDE_MM = 40.0  # Holds enough background to judge the noise by.
_MOST_STRETCH = 1.4  # Cells stay cubic, like the blur, until that would leave most of the frame empty.


def along_axes(matrices: Sequence[np.ndarray], voxels: np.ndarray) -> np.ndarray:
    """Apply one matrix, shaped (new, old), along each of the three axes."""
    slabs, rows, columns = (np.asarray(matrix, np.float32) for matrix in matrices)
    resized = (slabs @ voxels.reshape(len(voxels), -1)).reshape(-1, *voxels.shape[1:])
    return rows @ resized @ columns.T


def _cubic(positions: np.ndarray, count: int, width: float) -> np.ndarray:
    """Return Catmull-Rom weights that read `count` samples at `positions`. A `width` over 1 averages them too."""
    away = np.abs(positions.clip(0, count - 1)[:, None] - np.arange(count)) / max(width, 1)
    near, far = (1.5 * away - 2.5) * away**2 + 1, -0.5 * (away - 1) * (away - 2) ** 2
    weights = np.where(away < 1, near, np.where(away < 2, far, 0))
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Frame:
    """`CELLS`³ cells along the axes of a patch. Past the patch's edge, its last voxels repeat."""

    shape: tuple[int, ...]
    """The patch's shape."""
    center: np.ndarray
    step: np.ndarray
    """Like `center`, in the patch's voxels."""

    @classmethod
    def around(cls, region: np.ndarray, spacing_mm: np.ndarray) -> Frame:
        starts, stops = np.array([(part.start, part.stop) for part in bounding_window(region)]).T
        sides_mm = (stops - starts) * spacing_mm * (1 + 2 * _SURROUND_SHARE) + 2 * _SURROUND_MM
        sides_mm = np.minimum(sides_mm.max(), _MOST_STRETCH * sides_mm).clip(_SMALLEST_SIDE_MM)
        return cls(region.shape, (starts + stops - 1) / 2, sides_mm / CELLS / spacing_mm)

    def positions(self) -> list[np.ndarray]:
        """Return, for each axis, the fractional voxel index of each cell."""
        cells = np.arange(CELLS) - (CELLS - 1) / 2
        return [center + step * cells for center, step in zip(self.center, self.step, strict=True)]

    def sample(self, *images: np.ndarray) -> list[np.ndarray]:
        """Return each of the patch's images on the cells."""
        matrices = [_cubic(*axis) for axis in zip(self.positions(), self.shape, self.step, strict=True)]
        return [along_axes(matrices, np.asarray(image, np.float32)) for image in images]

    def to_voxels(self, cells: np.ndarray) -> np.ndarray:
        """Return the cells' values at the centres of the patch's voxels, and 0 outside the frame."""
        matrices = []
        for count, center, step in zip(self.shape, self.center, self.step, strict=True):
            offsets = (np.arange(count) - center) / step
            matrices.append(_cubic(offsets + (CELLS - 1) / 2, CELLS, 1) * (np.abs(offsets) <= CELLS / 2)[:, None])
        return along_axes(matrices, cells)
