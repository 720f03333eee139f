"""Closed triangle surfaces, and the way between them and masks. VTK is imported on first use."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from petseg.base.block import Block
from petseg.base.grid import Grid


@dataclass(frozen=True, eq=False)
class Surface:
    """Points in LPS millimetres, and triangles of their numbers that run anticlockwise when seen from outside."""

    points_lps: np.ndarray = field(repr=False)
    triangles: np.ndarray = field(repr=False)

    @property
    def volume_ml(self) -> float:
        return float(np.linalg.det(self.points_lps[self.triangles]).sum()) / 6000

    def polydata(self) -> Any:
        """Return the surface as `vtkPolyData`, in LPS."""
        return _polydata(self.points_lps, self.triangles)

    def voxelised(self, grid: Grid) -> Block:
        """Return the voxels whose centres lie inside."""
        from vtkmodules.util.numpy_support import vtk_to_numpy
        from vtkmodules.vtkImagingStencil import vtkImageStencilToImage, vtkPolyDataToImageStencil

        window = grid.window_around(self.points_lps)
        part = grid.crop(window)
        if 0 in part.shape:
            return Block(np.zeros(part.shape, bool), window, grid)
        stencil = vtkPolyDataToImageStencil()
        stencil.SetInputData(_polydata(part.index_of(self.points_lps)[:, ::-1], self.triangles))
        stencil.SetOutputWholeExtent([end for size in part.shape[::-1] for end in (0, size - 1)])
        image = vtkImageStencilToImage()
        image.SetInputConnection(stencil.GetOutputPort())
        image.Update()
        return Block(vtk_to_numpy(image.GetOutput().GetPointData().GetScalars()).reshape(part.shape) > 0, window, grid)


def _polydata(points: np.ndarray, triangles: np.ndarray) -> Any:
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

    vertices, cells, polydata = vtkPoints(), vtkCellArray(), vtkPolyData()
    vertices.SetData(numpy_to_vtk(np.ascontiguousarray(points, float), deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(triangles.astype(np.int64).ravel(), deep=True))
    polydata.SetPoints(vertices)
    polydata.SetPolys(cells)
    return polydata
