"""The metabolic region: the part of a contour that takes up the tracer."""

import numpy as np

from petseg.base.block import bounding_window
from petseg.lesion.hot_spots import smoothed
from petseg.lesion.patch import Patch

AVID_SHARE = 0.35  # Under the half that blur leaves at a lesion's edge, so a uniform lesion keeps its rim.
_PEAK_QUANTILE = 0.98
_SURROUND_MM = 12.0


def avid_part(patch: Patch, contour: np.ndarray) -> np.ndarray:
    """Return the contour's voxels that rise `AVID_SHARE` of the way from the background to its usual avid uptake."""
    avid = np.zeros_like(contour)
    if not contour.any():
        return avid
    grid = patch.volume.grid
    window = grid.window_around(grid.crop(bounding_window(contour)).corners_lps(), _SURROUND_MM)
    smooth = smoothed(patch.volume.crop(window))
    values, around = smooth[contour[window]], smooth[~contour[window]]
    peak = np.quantile(values, _PEAK_QUANTILE)
    background = min(np.median(around), peak) if around.size else 0
    # The median of the hotter half of the range, which neither a hot speck nor a cold core moves.
    usual = np.median(values[values >= min((peak + background) / 2, peak)])
    avid[window] = contour[window] & (smooth >= min(background + AVID_SHARE * (usual - background), usual))
    return avid
