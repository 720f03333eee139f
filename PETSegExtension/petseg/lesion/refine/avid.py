"""The metabolic region: the part of a contour that takes up the tracer."""

import numpy as np
from scipy import ndimage

from petseg.base.block import bounding_window
from petseg.lesion.patch import Patch

AVID_SHARE = 0.35  # Under the half that blur leaves at a lesion's edge, so a uniform lesion keeps its rim.
_SMOOTHING_MM = 1.7  # A deviation; 4 mm at half maximum steadies noise and adds little to a scanner's blur.
_PEAK_QUANTILE = 0.98
_SURROUND_MM = 12.0


def avid_part(patch: Patch, contour: np.ndarray) -> np.ndarray:
    """Return the contour's voxels that rise `AVID_SHARE` of the way from the background to its usual avid uptake."""
    avid = np.zeros_like(contour)
    if not contour.any():
        return avid
    spacing_mm = patch.volume.grid.spacing_mm
    pairs = zip(bounding_window(contour), np.ceil(_SURROUND_MM / spacing_mm).astype(int), strict=True)
    window = tuple(slice(max(part.start - margin, 0), part.stop + margin) for part, margin in pairs)
    smooth = ndimage.gaussian_filter(patch.volume.voxels[window], _SMOOTHING_MM / spacing_mm, mode="nearest")
    values, around = smooth[contour[window]], smooth[~contour[window]]
    peak = np.quantile(values, _PEAK_QUANTILE)
    background = min(np.median(around), peak) if around.size else 0
    # The median of the hotter half of the range, which neither a hot speck nor a cold core moves.
    usual = np.median(values[values >= min((peak + background) / 2, peak)])
    avid[window] = contour[window] & (smooth >= min(background + AVID_SHARE * (usual - background), usual))
    return avid
