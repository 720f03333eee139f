"""How well a mask agrees with the truth."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from petseg.base.block import bounding_window
from petseg.base.errors import InputError
from petseg.base.grid import Grid

_FAILED_PERCENT = 200.0  # Hatt et al. cap the error here, as a complete failure.


@dataclass(frozen=True)
class Overlap:
    dice: float
    classification_error_percent: float
    """False plus missed voxels, in per cent of the true ones (Hatt et al. 2007, eq. 10)."""
    mean_surface_distance_mm: float | None
    """Over the border voxels of both masks, to the nearest of the other's. None if the mask is empty."""
    hausdorff_95_mm: float | None


def measure_overlap(mask: np.ndarray, truth: np.ndarray, grid: Grid) -> Overlap:
    """Compare two boolean arrays on a grid."""
    if not truth.any():
        raise InputError("The truth mask is empty.")
    window = bounding_window(mask | truth)
    mask, truth = mask[window], truth[window]
    dice = float(2 * (mask & truth).sum() / (mask.sum() + truth.sum()))
    error = min(_FAILED_PERCENT, float(100 * (mask ^ truth).sum() / truth.sum()))
    if not mask.any():
        return Overlap(dice, error, None, None)
    ours, theirs = (grid.lps_of(np.argwhere(each & ~ndimage.binary_erosion(each))) for each in (mask, truth))
    distances = np.concatenate([KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]])
    return Overlap(dice, error, float(distances.mean()), float(np.percentile(distances, 95)))
