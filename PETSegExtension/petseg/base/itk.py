"""Grids and voxels to and from SimpleITK."""

import numpy as np
import SimpleITK as sitk

from petseg.base.grid import Grid


def grid_of(image: sitk.Image | sitk.ImageFileReader) -> Grid:
    """Return the grid of the first three axes of an image, or of a file whose header has been read."""
    dimensions = image.GetDimension()
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(image.GetDirection(), (dimensions, dimensions))[:3, :3] * image.GetSpacing()[:3]
    matrix[:3, 3] = image.GetOrigin()[:3]
    return Grid(tuple(image.GetSize()[2::-1]), matrix)


def to_itk(voxels: np.ndarray, grid: Grid) -> sitk.Image:
    """Return [k, j, i] or [frame, k, j, i] voxels as an image. Booleans become uint8."""
    image = sitk.GetImageFromArray(voxels.view(np.uint8) if voxels.dtype == bool else voxels, isVector=False)
    extra = voxels.ndim - 3
    direction = np.eye(voxels.ndim)
    direction[:3, :3] = grid.ijk_to_lps[:3, :3] / grid.spacing_mm[::-1]
    image.SetSpacing([*grid.spacing_mm[::-1], *[1.0] * extra])
    image.SetOrigin([*grid.origin_lps, *[0.0] * extra])
    image.SetDirection(direction.ravel())
    return image
