"""Shape figures, as the Image Biomarker Standardisation Initiative (IBSI) defines them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from petseg.base.block import Block
from petseg.base.box import Point, as_point
from petseg.base.mask_surface import level_surface
from petseg.base.volume import Volume


@dataclass(frozen=True)
class Shape:
    longest_diameter_mm: float
    """IBSI's maximum 3D diameter: between the two farthest vertices of the mesh."""
    sphericity: float
    """From the mesh's volume and area. Its facets keep even a ball near 0.92."""
    centroid_lps: Point


def measure_shape(region: Block) -> Shape:
    """Measure a region that is not empty."""
    upright = region.own_grid.upright  # Ambiguous cubes are cut by axis order, which must not reach the figures.
    mesh = level_surface(Volume(np.pad(upright.apply(region.voxels), 1).astype(np.uint8), upright.grid.padded(1)), 0.5)
    vertices = mesh.points_lps
    first, second, third = np.moveaxis(vertices[mesh.triangles], 1, 0)
    area_mm2 = np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2
    return Shape(
        longest_diameter_mm=float(pdist(vertices[ConvexHull(vertices).vertices]).max()),
        sphericity=float((36 * np.pi * (1000 * mesh.volume_ml) ** 2) ** (1 / 3) / area_mm2),
        centroid_lps=as_point(region.points_lps().mean(axis=0)),
    )
