"""The `auto` surface: the most probable smooth shape, given what a ray from its centre meets first.

A ray stops at the first lung, so the lungs' outer walls are never seen. It also stops at the chest wall, the spine,
and the heart's floor, roof and right border, which are known less exactly and so pull less hard.
"""

from functools import cache

import numpy as np

from petseg.base.errors import InputError
from petseg.thorax.ellipsoid import Ellipsoid
from petseg.thorax.heart_levels import RIGHT_BORDER_MM, find_site, floor_and_roof
from petseg.thorax.landmarks import Landmarks
from petseg.thorax.simplex_mesh import sphere_mesh
from petseg.thorax.working_grid import sampled

_STEP_MM = 3.0
_ALONG_RAY_MM = np.arange(9, 135, _STEP_MM)
_ROUNDS, _SEARCHING_ROUNDS = 8, 3
_HIGHEST_DEGREE = 9  # Shapes about 35 mm from crest to crest: an atrium, but not a vessel.
_RAYS_PER_SAMPLE = 8  # Neighbouring rays share their error, so this many count as one.
_PLEURAL_FAT_MM, _RETROSTERNAL_FAT_MM = 2.5, 10
_CENTER_INSIDE_MM = 10
_ENLARGED_ATRIUM_MM = 25  # A lung this near the usual right border is the border. One further off is beyond the liver.
_SNAP_MM = 15  # A lung this near a hand-placed ellipsoid draws the surface out to it.

# For lung, chest wall, spine, floor, roof and right border: how well each places the heart's edge, and how far beyond
# the surface it may be and still be that edge.
_DEVIATION_MM = np.array([2.5, 5, 6, 8, 8, 8])
_REACH_MM = np.array([25.0, 12, 12, 20, 40, 12])
_UPWARD_LUNG_REACH_MM = 60  # More, for rising rays: only lower ones can reach a lung by way of liver or stomach.


@cache
def _harmonics() -> tuple[np.ndarray, np.ndarray]:
    """Return spherical harmonics at the mesh's vertices, and the prior deviation of each in log radius."""
    x, y, z = sphere_mesh().directions.T
    powers = [(a, n - c - a, c) for n in range(_HIGHEST_DEGREE + 1) for c in (0, 1) for a in range(n - c + 1)]
    basis = np.linalg.qr(np.column_stack([x**a * y**b * z**c for a, b, c in powers]))[0] * np.sqrt(len(x))
    degree = np.sum(powers, axis=1)
    # Size and place are nearly free, elongation varies by a tenth, and finer shapes by less and less.
    by_degree = np.r_[0.25, 0.2, 0.1, 0.04 * (3 / np.arange(3, _HIGHEST_DEGREE + 1)) ** 1.2]
    return basis, by_degree[degree] / np.sqrt(2 * degree + 1)


def fit_to_anatomy(landmarks: Landmarks) -> tuple[np.ndarray, np.ndarray]:
    """Return a centre, and the radius in mm along each direction of `sphere_mesh`."""
    directions, site = sphere_mesh().directions, find_site(landmarks)
    center, radii = site.start.center, site.start.radii_mm(directions)
    expected, slices_z = radii, landmarks.grid.axes_lps()[0]
    for round_ in range(_ROUNDS):
        floor, roof = floor_and_roof(landmarks, site, center + radii[:, None] * directions)
        moved = _centroid(center, radii, slices_z)
        center, radii = moved, np.maximum(radii - directions @ (moved - center), _ALONG_RAY_MM[0])
        rays = center + directions[:, None] * _ALONG_RAY_MM[:, None]
        lung, wall = _seen_mm(landmarks, rays)
        border = _first_crossing((landmarks.spine_x - rays[..., 0]) * landmarks.apex_side - RIGHT_BORDER_MM)
        distances = [
            lung,
            wall,
            _first_crossing(rays[..., 1] - np.interp(rays[..., 2], slices_z, landmarks.spine_y)),
            _first_crossing(-floor.height_mm(rays)),
            _first_crossing(roof.height_mm(rays)),
            np.where(lung < border + _ENLARGED_ATRIUM_MM, np.inf, border),
        ]
        bound = np.argmin(distances, axis=0)
        reach = _REACH_MM[bound] + (bound == 0) * _UPWARD_LUNG_REACH_MM * directions[:, 2].clip(0)
        reach *= 1 + 1.5 * max(0, 1 - round_ / _SEARCHING_ROUNDS)
        radii = _fitted(expected, radii, np.min(distances, axis=0), _DEVIATION_MM[bound], reach)
    return center, radii


def fit_to_start(landmarks: Landmarks, start: Ellipsoid) -> tuple[np.ndarray, np.ndarray]:
    """As `fit_to_anatomy`, with the user's ellipsoid in place of every bound that the image does not show."""
    if sampled(landmarks.air_excess, landmarks.grid, start.center[None])[0] > 0:
        raise InputError("The starting ellipsoid's centre is in a lung or in gas; move it into the heart.")
    directions = sphere_mesh().directions
    drawn = start.radii_mm(directions)
    lung, wall = _seen_mm(landmarks, start.center + directions[:, None] * _ALONG_RAY_MM[:, None])
    at_lung = lung < np.minimum(drawn + _SNAP_MM, wall)
    edge = np.where(at_lung, lung, np.minimum(drawn, wall))
    return start.center, _fitted(drawn, edge, edge, np.where(at_lung, *_DEVIATION_MM[:2]), np.inf)


def _fitted(
    expected: np.ndarray, radii: np.ndarray, edge: np.ndarray, deviation_mm: np.ndarray, reach_mm: np.ndarray | float
) -> np.ndarray:
    """Return the most probable radii, by reweighted least squares from the given ones."""
    basis, prior_deviation = _harmonics()
    for _ in range(3):
        # Tukey's weight, on one side only: a bound inside the surface always counts.
        trust = (1 - ((edge - radii) / reach_mm).clip(0, 1) ** 2) ** 2 * (edge < _ALONG_RAY_MM[-1])
        weighted = basis.T * (trust * (radii / deviation_mm) ** 2 / _RAYS_PER_SAMPLE)
        precision = weighted @ basis + np.diag(prior_deviation**-2)
        radii = expected * np.exp(basis @ np.linalg.solve(precision, weighted @ np.log(edge / expected)))
    return radii


def _centroid(center: np.ndarray, radii: np.ndarray, slices_z: np.ndarray) -> np.ndarray:
    """Return the shape's centre of mass, kept within the image so that level rays see the lungs."""
    x, y, z = center + 0.75 * radii**4 @ sphere_mesh().directions / (radii**3).sum()
    return np.array([x, y, np.clip(z, slices_z[0] + _CENTER_INSIDE_MM, slices_z[-1] - _CENTER_INSIDE_MM)])


def _seen_mm(landmarks: Landmarks, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each ray runs to a lung, and to the chest wall."""
    grid, slices_z = landmarks.grid, landmarks.grid.axes_lps()[0]
    in_view = np.abs(rays[..., 2] - slices_z.mean()) < len(slices_z) * grid.spacing_mm[0] / 2
    return (
        _first_crossing(np.where(in_view, sampled(landmarks.air_excess, grid, rays), -1)) - _PLEURAL_FAT_MM,
        _first_crossing(_RETROSTERNAL_FAT_MM - sampled(landmarks.wall_depth_mm, grid, rays)),
    )


def _first_crossing(values: np.ndarray) -> np.ndarray:
    """Return where each ray's values first turn positive, or twice the ray's length if they never do."""
    rays, step = np.arange(len(values)), (values > 0).argmax(axis=1)
    after, before = values[rays, step], np.where(step > 0, values[rays, step - 1], -np.inf)
    share = np.divide(after, after - before, out=np.zeros(len(values)), where=after > 0)
    return np.where(after > 0, _ALONG_RAY_MM[step] - _STEP_MM * share, 2 * _ALONG_RAY_MM[-1])
