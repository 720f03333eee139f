"""Uptake figures, measured on the scan's own voxels."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from petseg.base.block import Block
from petseg.base.errors import InputError
from petseg.base.grid import Grid
from petseg.base.volume import Volume

PEAK_RADIUS_MM = 10 * (3 / (4 * np.pi)) ** (1 / 3)  # A sphere of 1 ml.


@dataclass(frozen=True)
class Uptake:
    """`volume_ml`, `max` and `peak` are of the contour; `mtv_ml`, `mean` and `tlg` are of the metabolic region."""

    volume_ml: float
    mtv_ml: float
    max: float
    mean: float | None
    """None if the metabolic region is empty."""
    peak: float
    tlg: float


def measure_uptake(volume: Volume, contour: Block, metabolic: Block) -> Uptake:
    """Measure a contour that is not empty."""
    values = volume.voxels[contour.window][contour.voxels]
    if not np.isfinite(values).any():
        raise InputError("The contour holds no measured voxel.")
    avid = volume.voxels[metabolic.window][metabolic.voxels]
    mean = float(np.mean(avid, dtype=float)) if avid.size else None
    return Uptake(
        volume_ml=contour.volume_ml,
        mtv_ml=metabolic.volume_ml,
        max=float(values[np.isfinite(values)].max()),
        mean=mean,
        peak=peak_in(volume, contour),
        tlg=(mean or 0.0) * metabolic.volume_ml,
    )


def peak_in(volume: Volume, region: Block) -> float:
    """Return IBSI's global intensity peak: the highest mean of a 1 ml sphere centred on a voxel of the region."""
    window = volume.grid.window_around(region.own_grid.corners_lps(), PEAK_RADIUS_MM)
    return float(np.nanmax(sphere_means(volume.voxels[window], volume.grid)[region.on(window)]))


def sphere_means(voxels: np.ndarray, grid: Grid) -> np.ndarray:
    """Return, for each voxel, the mean of the measured voxels whose centres lie in the 1 ml sphere round it."""
    reach = (PEAK_RADIUS_MM / grid.spacing_mm).astype(int)
    offsets = np.moveaxis(np.indices(2 * reach + 1), 0, -1) - reach
    sphere = np.linalg.norm(offsets @ grid.steps_lps, axis=-1) <= PEAK_RADIUS_MM
    size = [fft.next_fast_len(side, real=True) for side in voxels.shape + reach]
    spectrum = fft.rfftn(sphere.astype(float), size)
    centred = tuple(slice(start, start + side) for start, side in zip(reach, voxels.shape, strict=True))
    measured = np.isfinite(voxels)
    total, count = (
        fft.irfftn(fft.rfftn(each.astype(float), size) * spectrum, size)[centred]
        for each in (np.where(measured, voxels, 0), measured)
    )
    return np.divide(total, count.round(), out=np.full_like(total, np.nan), where=count > 0.5)
