"""The blur and the noise that every phantom's scanner adds."""

import numpy as np
from scipy import ndimage

from petseg.base.grid import Grid

_FWHM_PER_DEVIATION = 2 * np.sqrt(2 * np.log(2))
_FILTER_SHARE = 2 / 3  # Of the blur. Only the filter after reconstruction smooths noise.


def blurred(voxels: np.ndarray, grid: Grid, fwhm_mm: float, mode: str = "nearest") -> np.ndarray:
    deviation = fwhm_mm / _FWHM_PER_DEVIATION / grid.spacing_mm
    return ndimage.gaussian_filter(voxels.astype(np.float32), deviation, mode=mode)


def scanner_noise(rng: np.random.Generator, grid: Grid, fwhm_mm: float) -> np.ndarray:
    """Return noise of unit deviation that is correlated between neighbours, as a reconstruction's is."""
    noise = blurred(rng.standard_normal(grid.shape, np.float32), grid, _FILTER_SHARE * fwhm_mm, "wrap")
    return noise / noise.std()


def scanned(activity: np.ndarray, grid: Grid, *, fwhm_mm: float, noise: float, seed: int) -> np.ndarray:
    """Blur an activity map and add counting noise, whose deviation is `noise` where the activity is 1."""
    image = blurred(activity, grid, fwhm_mm)
    return np.maximum(image + noise * np.sqrt(image) * scanner_noise(np.random.default_rng(seed), grid, fwhm_mm), 0)
