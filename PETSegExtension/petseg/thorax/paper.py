"""The paper's start and edge image for the heart's surface (Juslin and Tohka 2006, section II B)."""

import numpy as np
from scipy import ndimage

from petseg.base.box import Box, as_point
from petseg.base.errors import InputError
from petseg.base.grid import Grid
from petseg.thorax.ellipsoid import Ellipsoid
from petseg.thorax.lungs import gap_voxels
from petseg.thorax.tissues import Tissue

_SKIN_VOXELS = 2  # The reach of the blurred body edge into soft tissue, plus the Sobel kernel's.
_SHORTEST_SEMI_AXIS_MM = 25
NO_LUNGS = "The paper's method found no pair of lungs in this image; use the method auto."


def edge_strength(filtered: np.ndarray, tissues: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Return the Sobel gradient's length, from 0 to 1, with the body's surface and the bed removed."""
    strength = np.sqrt(sum((ndimage.sobel(filtered, axis) / float(spacing_mm[axis])) ** 2 for axis in range(3)))
    strength[ndimage.binary_dilation(tissues <= Tissue.EDGE, iterations=_SKIN_VOXELS)] = 0
    return strength / (strength.max() or 1)


def start_from_lungs(lungs: np.ndarray, midline: int, grid: Grid) -> Ellipsoid:
    """Return the ellipsoid at the widest gap between the lungs, level with and in front of their centre of mass.

    The paper gives no semi-axes. Ours are half that gap, a quarter of the lungs' depth, and the mean of the two.
    """
    k, behind, _ = np.round(ndimage.center_of_mass(lungs)).astype(int)
    right, left = gap_voxels(lungs[k, : behind + 1], midline)
    if np.isnan(right).all():
        raise InputError(NO_LUNGS)
    j = int(np.nanargmax(right + left))
    across = (right + left)[j] / 2 * grid.spacing_mm[2]
    along = np.ptp(np.nonzero(lungs[k])[0]) / 4 * grid.spacing_mm[1]
    semi_axes = np.maximum([across, along, (across + along) / 2], _SHORTEST_SEMI_AXIS_MM)
    return Ellipsoid(Box(as_point(grid.lps_of((k, j, midline + (left - right)[j] / 2))), as_point(2 * semi_axes)))
