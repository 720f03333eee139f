"""What the organ network is shown. Training uses the same code."""

import numpy as np
from scipy import ndimage

CELL_MM = 8.0
CHANNELS = 11
IN_VIEW = 3  # The channel that is 0 past the scan's ends.
SIDE_MULTIPLE = 8  # The network halves each side three times.
NO_CONDITIONS = np.zeros(1, np.float32)
SKIN = 0.3  # In times the tissue level. Fat and lung take up about half of it, and air far less.
# The middle and width of bands over the liver's dome: thighs, pelvis, upper abdomen, chest and head.
_BANDS_MM = ((-650, 130), (-360, 75), (-130, 75), (45, 60), (330, 100))


def tissue_level(cells: np.ndarray) -> float:
    """Return the median uptake of the body, in any unit, or 0 for an empty image."""
    values = np.sort(cells[cells > 0])
    if not values.size:
        return 0.0
    # The air may fill most of the image, but holds little of its activity. The cap holds back the hot organs.
    activity = np.minimum(values, values[int(0.97 * len(values))]).cumsum(dtype=float)
    level = values[np.searchsorted(activity, 0.35 * activity[-1])]
    for _ in range(6):
        level = values[(np.searchsorted(values, SKIN * level) + len(values)) // 2]
    return float(level)


def channels_of(relative: np.ndarray, in_view: np.ndarray, above_dome_mm: np.ndarray | None) -> np.ndarray:
    """Return the network's input, from uptake in times the `tissue_level` and a mask of the scan's extent.

    `above_dome_mm` gives each slice's height over the top of the liver, once a first look has found that.
    """
    logarithm = np.log(relative.clip(0, 500) + np.float32(0.4))
    # Cells past the scan's end are no neighbours: counted as empty, they would make its last slice look like a lesion.
    total, count = (ndimage.uniform_filter(each, 3, np.float32, "nearest") for each in (logarithm * in_view, in_view))
    detail = logarithm - total / count.clip(1e-3)
    body = (relative > SKIN) & in_view
    back = (np.arange(body.shape[1])[:, None] - middle_of(body, 1)[:, None, None]) * CELL_MM / 70
    left = (np.arange(body.shape[2]) - middle_of(body, 2)[:, None, None]) * CELL_MM / 80
    # Places are weighted by uptake, so that one layer already tells a spot on the left from one on the right.
    weight = (logarithm + 0.9).clip(0, 2.5) / 1.5
    channels = [logarithm - 0.3, np.minimum(relative, 6) / 2 - 0.7, 4 * detail, np.ones_like(relative)]
    channels += [weight * back.clip(-2, 2), weight * left.clip(-2, 2)]
    for middle_mm, width_mm in _BANDS_MM:
        band = (
            0 if above_dome_mm is None else np.exp(-0.5 * ((above_dome_mm[:, None, None] - middle_mm) / width_mm) ** 2)
        )
        channels.append((weight + 0.3) * band)
    return np.stack(channels, axis=-1, dtype=np.float32) * in_view[..., None]


def middle_of(body: np.ndarray, axis: int) -> np.ndarray:
    """Return, for each slice, the fractional row (axis 1) or column (axis 2) of the body's middle."""
    counts = ndimage.gaussian_filter1d(body.sum(axis=3 - axis, dtype=float), 50 / CELL_MM, axis=0) + 1e-9
    return counts @ np.arange(body.shape[axis]) / counts.sum(axis=1)
