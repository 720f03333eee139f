"""A hot sphere in a warm background, as a scanner would show it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from petseg.base import units
from petseg.base.box import Box
from petseg.base.grid import Grid
from petseg.base.volume import Volume
from petseg.phantoms.scanner import scanned


@dataclass(frozen=True, eq=False)
class LesionPhantom:
    volume: Volume
    truth: np.ndarray
    """The voxels whose centres lie in the lesion."""
    box: Box


def ellipsoid(grid: Grid, center_lps: ArrayLike, radii_mm: ArrayLike) -> np.ndarray:
    """Return the share of each voxel of an axial grid that an ellipsoid fills; it is over one half at inner centres."""
    radii = np.broadcast_to(np.asarray(radii_mm, float), 3)
    axes = zip(np.ix_(*grid.axes_lps())[::-1], np.asarray(center_lps, float), radii, strict=True)
    x, y, z = (((axis - middle) / radius).astype(np.float32) for axis, middle, radius in axes)
    depth_mm = (1 - np.sqrt(x**2 + y**2 + z**2)) * float(radii.min())
    return np.clip(0.5 + depth_mm / float(grid.spacing_mm.mean()), 0, 1)


def lesion_phantom(
    diameter_mm: float = 28, *, contrast: float = 8, spacing_mm: float = 3, noise: float = 0.12, seed: int = 0
) -> LesionPhantom:
    """Return a sphere in a background of SUV 1, at 6 mm resolution, with a box 15 mm clear of it."""
    grid = Grid.axial((round((diameter_mm + 80) / spacing_mm),) * 3, spacing_mm)
    center = np.random.default_rng(seed).uniform(-0.5, 0.5, 3) * spacing_mm
    share = ellipsoid(grid, center, diameter_mm / 2)
    voxels = scanned(1 + (contrast - 1) * share, grid, fwhm_mm=6, noise=noise, seed=seed)
    return LesionPhantom(Volume(voxels, grid, units.SUV_BW), share > 0.5, Box((0, 0, 0), (diameter_mm + 30,) * 3))
