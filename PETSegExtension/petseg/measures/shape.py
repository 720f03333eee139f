"""Shape figures, as the Image Biomarker Standardisation Initiative (IBSI) defines them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

from petseg.base.block import Block
from petseg.base.box import Point, as_point


@dataclass(frozen=True)
class Shape:
    longest_diameter_mm: float
    """IBSI's maximum 3D diameter: between the two farthest vertices of the mesh."""
    sphericity: float
    """From the mesh's volume and area. Its facets keep even a ball near 0.92."""
    centroid_lps: Point


def measure_shape(region: Block) -> Shape:
    """Measure a region that is not empty."""
    vertices, triangles = _marching_cubes(region)
    first, second, third = np.moveaxis((vertices - vertices[0])[triangles], 1, 0)
    area = np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2
    volume = abs((first * np.cross(second, third)).sum()) / 6
    return Shape(
        longest_diameter_mm=float(pdist(vertices[ConvexHull(vertices).vertices]).max()),
        sphericity=float((36 * np.pi * volume**2) ** (1 / 3) / area),
        centroid_lps=as_point(region.points_lps().mean(axis=0)),
    )


def _marching_cubes(region: Block) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices, in LPS, and the triangles of the mask's surface at level one half."""
    upright = region.own_grid.upright  # Ambiguous cubes are cut by axis order, which must not reach the figures.
    padded = np.pad(upright.apply(region.voxels), 1).astype(np.uint8)
    image = vtkImageData()
    image.SetDimensions(padded.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel(), deep=True))
    surface = vtkFlyingEdges3D()
    surface.SetInputData(image)
    surface.SetValue(0, 0.5)
    surface.ComputeNormalsOff()
    surface.Update()
    mesh = surface.GetOutput()
    vertices = upright.grid.lps_of(vtk_to_numpy(mesh.GetPoints().GetData())[:, ::-1] - 1)
    return vertices, vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3).copy()
