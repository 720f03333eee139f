"""Dual surface minimisation (DM-DSM) of a simplex mesh whose vertices move along rays from one reference point.

The heart paper only cites the algorithm (Tohka and Mykkänen 2004). This follows our recollection of it, which has
not been checked against that paper.
"""

from collections.abc import Callable

import numpy as np

from petseg.thorax.ellipsoid import Ellipsoid
from petseg.thorax.simplex_mesh import sphere_mesh

LAMBDA = 0.3
SCALES = np.linspace(0.6, 1.6, 41)
"""The places that a vertex can take, as multiples of the start's radius. The ends are the inner and outer copies."""
_SEARCH_STEPS = np.arange(4)  # A vertex stays or takes up to three steps, about a voxel.


class _Energy:
    """Eq. 6, for surfaces given as one index into `SCALES` for each vertex."""

    def __init__(self, edge_strength: Callable[[np.ndarray], np.ndarray], start: Ellipsoid) -> None:
        self.mesh = sphere_mesh()
        self.offsets = self.mesh.directions @ start.semi_axes
        self.external = 1 - edge_strength(start.center + self.offsets[:, None] * SCALES[:, None])
        self.vertices = np.arange(len(self.offsets))

    def face_area(self, steps: np.ndarray) -> float:
        """Return the mean area of a face, taken as that of a sphere with the same mean squared radius."""
        return float(4 * np.pi * np.mean(SCALES[steps] ** 2 * (self.offsets**2).sum(axis=1)) / self.mesh.face_count)

    def of_vertices(self, steps: np.ndarray, vertices: np.ndarray, tried: np.ndarray, area: float) -> np.ndarray:
        """Return the energy of each of the vertices at each of its tried steps, the others staying at `steps`."""
        neighbours = self.mesh.neighbours[vertices]
        weights = self.mesh.neighbour_weights[vertices] * SCALES[steps[neighbours]]
        predicted = weights[:, None] @ self.offsets[neighbours]
        internal = ((SCALES[tried, None] * self.offsets[vertices, None] - predicted) ** 2).sum(axis=2) / area
        return LAMBDA * internal + (1 - LAMBDA) * self.external[vertices[:, None], tried]

    def of_surface(self, steps: np.ndarray) -> float:
        return float(self.of_vertices(steps, self.vertices, steps[:, None], self.face_area(steps)).mean())


def minimise_dual_surfaces(edge_strength: Callable[[np.ndarray], np.ndarray], start: Ellipsoid) -> np.ndarray:
    """Return the vertices, in LPS, of the surface of least energy that either copy passed through.

    `edge_strength` maps points to values from 0 to 1.
    """
    energy = _Energy(edge_strength, start)
    copies = [np.full(len(energy.vertices), step) for step in (0, len(SCALES) - 1)]
    energies = [energy.of_surface(copy) for copy in copies]
    best_energy, best = min(energies), copies[int(np.argmin(energies))].copy()
    while (copies[0] < copies[1]).any():
        worse = int(np.argmax(energies))
        steps, direction = copies[worse], 1 - 2 * worse
        before, area = steps.copy(), energy.face_area(steps)
        for vertices in energy.mesh.independent_sets:
            tried = (steps[vertices, None] + direction * _SEARCH_STEPS).clip(*(each[vertices, None] for each in copies))
            choice = energy.of_vertices(steps, vertices, tried, area).argmin(axis=1)
            steps[vertices] = tried[np.arange(len(vertices)), choice]
        if np.array_equal(steps, before):
            steps[:] = (steps + direction).clip(*copies)
        energies[worse] = energy.of_surface(steps)
        if energies[worse] < best_energy:
            best_energy, best = energies[worse], steps.copy()
    return start.center + SCALES[best, None] * energy.offsets
