"""A simplex mesh on the unit sphere: each vertex has three neighbours. It knows nothing of images."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.spatial import ConvexHull

from petseg.base.surface import Surface

_SUBDIVISIONS = 3  # 1,280 vertices, which lie about a voxel apart on a heart.


@dataclass(frozen=True, eq=False)
class SimplexMesh:
    """The dual of a triangulated sphere. Its faces are hexagons, and twelve pentagons."""

    directions: np.ndarray
    neighbours: np.ndarray
    faces: np.ndarray
    """The three faces at each vertex, anticlockwise; neighbour n lies across from face n."""

    @cached_property
    def independent_sets(self) -> list[np.ndarray]:
        """Groups of vertices in which no two are neighbours, so that a group can move at once."""
        colours = np.full(len(self.directions), -1)
        for vertex, others in enumerate(self.neighbours):
            colours[vertex] = min({0, 1, 2, 3} - set(colours[others].tolist()))
        return [np.flatnonzero(colours == colour) for colour in np.unique(colours)]

    @cached_property
    def neighbour_weights(self) -> np.ndarray:
        """The weights with which a vertex's neighbours predict it, exactly so on any ellipsoid about the origin."""
        return np.linalg.solve(self.directions[self.neighbours].swapaxes(1, 2), self.directions[..., None])[..., 0]

    @cached_property
    def face_count(self) -> int:
        return int(self.faces.max()) + 1

    def surface(self, points_lps: np.ndarray) -> Surface:
        """Return the mesh with its vertices at the points, each face cut into a fan of triangles."""
        centres = np.zeros((self.face_count, 3))
        np.add.at(centres, self.faces, points_lps[:, None])
        centres /= np.bincount(self.faces.ravel())[:, None]
        vertices = np.repeat(np.arange(len(points_lps)), 3)
        fans = [vertices, np.roll(self.neighbours, -1, axis=1).ravel(), self.faces.ravel() + len(points_lps)]
        surface = Surface(np.vstack([points_lps, centres]), np.column_stack(fans))
        return surface if surface.volume_ml > 0 else Surface(surface.points_lps, surface.triangles[:, ::-1])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@cache
def sphere_mesh() -> SimplexMesh:
    golden = (1 + 5**0.5) / 2
    corners = product((-1, 1), (-golden, golden), range(3))
    points = _unit(np.array([np.roll((0, short, long), turn) for short, long, turn in corners]))
    for _ in range(_SUBDIVISIONS):
        edges = np.unique(np.sort(ConvexHull(points).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
        points = np.vstack([points, _unit(points[edges].sum(axis=1))])
    hull = ConvexHull(points)
    clockwise = np.linalg.det(points[hull.simplices])[:, None] < 0
    faces, neighbours = (np.where(clockwise, each[:, ::-1], each) for each in (hull.simplices, hull.neighbors))
    return SimplexMesh(_unit(points[faces].sum(axis=1)), neighbours, faces)
