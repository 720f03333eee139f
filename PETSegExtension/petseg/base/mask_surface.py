"""Surfaces from voxels."""

import numpy as np

from petseg.base.block import Block
from petseg.base.resampling import smooth_field
from petseg.base.surface import Surface
from petseg.base.volume import Volume

_VOLUME_TOLERANCE = 0.002


def surface_of(mask: Block) -> Surface:
    """Return the level of the mask's smooth field that encloses the mask's volume."""
    field = smooth_field(Volume(mask.voxels, mask.own_grid))
    low, high = -1.0, 1.0
    for _ in range(12):
        level = (low + high) / 2
        surface = level_surface(field, level)
        excess = surface.volume_ml / mask.volume_ml - 1
        if abs(excess) <= _VOLUME_TOLERANCE:
            break
        low, high = (level, high) if excess > 0 else (low, level)
    return surface


def level_surface(field: Volume, level: float) -> Surface:
    """Return the marching-cubes surface of a level."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

    image, contour = vtkImageData(), vtkFlyingEdges3D()
    image.SetDimensions(*field.grid.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(field.voxels.ravel(), deep=True))
    contour.SetInputData(image)
    contour.SetValue(0, level)
    contour.ComputeNormalsOff()
    contour.Update()
    mesh = contour.GetOutput()
    if not mesh.GetNumberOfPoints():
        return Surface(np.zeros((0, 3)), np.zeros((0, 3), int))
    points_lps = field.grid.lps_of(vtk_to_numpy(mesh.GetPoints().GetData())[:, ::-1])
    triangles = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3).copy()
    is_mirrored = np.linalg.det(field.grid.ijk_to_lps) < 0
    return Surface(points_lps, triangles[:, ::-1] if is_mirrored else triangles)
