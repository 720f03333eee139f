"""Random lesions, from phantom spheres to large necrotic masses, each about the origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from training.canvas import Canvas, Ellipsoid, log_uniform, random_direction, random_rotation

_CELLS = 40


@dataclass(frozen=True, eq=False)
class Tumour:
    canvas: Canvas
    depth_mm: np.ndarray
    """Roughly the distance to the surface: positive inside."""
    radius_mm: float
    spherical: bool

    @cached_property
    def rim(self) -> np.ndarray:
        """Points just under the surface, shaped (count, 3)."""
        cells = np.nonzero((self.depth_mm > 0) & (self.depth_mm < 1.5 * self.canvas.cell_mm))
        return np.column_stack([axis[index] for axis, index in zip(self.canvas.axes, cells, strict=True)])

    def depth_at(self, positions: list[np.ndarray]) -> np.ndarray:
        """Return the depth on another lattice, which may reach past the canvas."""
        return self.canvas.read(np.pad(self.depth_mm[1:-1, 1:-1, 1:-1], 1, constant_values=-20), positions)

    def reach(self, direction: np.ndarray) -> float:
        return float((self.rim @ direction).max())


def random_tumour(rng: Generator) -> Tumour:
    radius = log_uniform(rng, *[(3.8, 13), (13, 30), (30, 100)][rng.choice(3, p=[0.4, 0.36, 0.24])])
    spherical = rng.random() < np.interp(radius, [8, 19, 25], [0.45, 0.3, 0.04])
    stretch = np.exp(rng.normal(size=3).clip(-1.8, 1.8) * (0 if spherical else rng.uniform(0.05, 0.42)))
    radii = radius * stretch / stretch.prod() ** (1 / 3)
    lobes = [Ellipsoid(np.zeros(3), radii, np.eye(3) if rng.random() < 0.25 else random_rotation(rng))]
    for _ in range(0 if spherical or radius < 6 else rng.choice([0, 0, 0, 0, 1, 2, 3, 5])):
        direction = random_direction(rng)
        center = direction * lobes[0].reach(direction) * rng.uniform(0.45, 0.9)
        lobes.append(Ellipsoid(center, radius * rng.uniform(0.35, 0.8) * rng.uniform(0.8, 1.2, 3), lobes[0].axes))
    roughness = 0 if spherical or rng.random() < 0.2 else rng.uniform(0.02, 0.22) * min(radii.min(), 28)
    spare = 2.2 * roughness + 0.12 * radius + np.interp(radius, [10, 25], [1.5, 6])
    low = np.min([lobe.center - lobe.reach(np.eye(3)) for lobe in lobes], axis=0) - spare
    high = np.max([lobe.center + lobe.reach(np.eye(3)) for lobe in lobes], axis=0) + spare
    step = (high - low).prod() ** (1 / 3) / _CELLS
    canvas = Canvas(tuple(np.arange(start, stop + step, step) for start, stop in zip(low, high, strict=True)))
    squareness = rng.uniform(2, 3) if not spherical and rng.random() < 0.12 else 2
    depth = np.max([canvas.depth(lobe, squareness) for lobe in lobes], axis=0)
    if roughness:
        bumps = canvas.texture(rng, radius * rng.uniform(0.4, 1.3))
        bumps += rng.uniform(0, 0.7) * canvas.texture(rng, max(radius * rng.uniform(0.15, 0.4), 4))
        depth += float(roughness) * bumps.clip(-2.2, 2.2)
    if not spherical and radius > 10 and rng.random() < 0.12:  # Wrapped round a bone or an airway.
        axes = random_rotation(rng)
        bone = Ellipsoid(axes[0] * radius * rng.uniform(0.7, 1.1), radius * np.array([0.5, 0.45, 9]), axes)
        depth = np.minimum(depth, -canvas.depth(bone))
    return Tumour(canvas, depth, radius, bool(spherical))


def paint_tumour(rng: Generator, tumour: Tumour, activity: np.ndarray, level: float, contrast: float) -> None:
    """Paint a tumour whose usual avid part is `contrast` times the `level` of the tissue round it."""
    canvas, radius = tumour.canvas, tumour.radius_mm
    excess = np.full(canvas.shape, contrast - 1, np.float32)
    grown = float(np.interp(radius, [6, 18], [0, 1])) * (0.3 if tumour.spherical else 1)
    if rng.random() < np.interp(radius, [15, 28, 45], [0, 0.25, 0.8]) * grown:
        # Uptake ends a little short of the anatomical edge in some places, and runs past it in others.
        shift_mm = rng.uniform(0.03, 0.15) * radius * canvas.texture(rng, radius * rng.uniform(0.5, 1.4))
        cover = expit(
            (tumour.depth_mm + np.minimum(shift_mm + rng.uniform(-1.5, 3.5), 3 + 0.1 * radius)) / rng.uniform(0.7, 2.5)
        )
        activity += cover * (level * _outgrown_uptake(rng, tumour, excess) - activity)
        return
    if rng.random() < 0.2 + 0.45 * grown and not tumour.spherical:
        scale_mm = max(radius * rng.uniform(0.3, 1.3), 5)
        excess *= np.exp(rng.uniform(0.05, 0.25 + 0.55 * grown) * canvas.texture(rng, scale_mm).clip(-2, 2))
    if rng.random() < 0.3 * grown:  # A hot part, which leaves the rest faint.
        excess = np.maximum(excess / rng.uniform(1.5, 7), min(contrast - 1, rng.uniform(1, 2)))
        for _ in range(rng.integers(1, 3)):
            center = tumour.rim[rng.integers(len(tumour.rim))] * rng.uniform(0, 0.8)
            part = Ellipsoid(center, radius * rng.uniform(0.3, 1) * rng.uniform(0.8, 1.2, 3), np.eye(3))
            canvas.paint(excess, canvas.depth(part), contrast - 1)
    uptake = 1 + excess
    if rng.random() < 0.3 * float(np.interp(radius, [8, 15], [0, 1])) * (0.5 if tumour.spherical else 1):
        rind_mm = max(radius * rng.uniform(0.15, 0.6), 3)
        core = tumour.depth_mm - rind_mm * (1 + rng.uniform(0, 0.5) * canvas.texture(rng, radius))
        if rng.random() < 0.4:
            core = canvas.depth(Ellipsoid(rng.normal(size=3) * 0.12 * radius, np.full(3, radius - rind_mm), np.eye(3)))
        canvas.paint(uptake, np.minimum(core, tumour.depth_mm - 1.5), rng.uniform(0, 1.2 + 0.15 * contrast))
    canvas.paint(activity, tumour.depth_mm, level * uptake)


def _outgrown_uptake(rng: Generator, tumour: Tumour, excess: np.ndarray) -> np.ndarray:
    """A mass that has outgrown its blood supply: patchy, and often hollow."""
    canvas, radius = tumour.canvas, tumour.radius_mm
    patches = rng.uniform(0.2, 0.8) * canvas.texture(rng, radius * rng.uniform(0.6, 1.6))
    patches += rng.uniform(0.1, 0.45) * canvas.texture(rng, rng.uniform(8, 20))
    excess *= np.exp(patches.clip(-2, 1.5))
    if rng.random() < 0.2:  # Of low grade, but for a focus or two.
        foci = expit(3 * (canvas.texture(rng, 0.7 * radius) - rng.uniform(0.6, 1.4)))
        excess = np.minimum(excess, rng.uniform(0.3, 1.2)) + rng.uniform(1.5, 6) * foci
    elif rng.random() < 0.45:  # A whole sector is barely avid.
        sector = expit(4 * (canvas.texture(rng, 1.6 * radius) - rng.uniform(0, 0.7)))
        excess *= 1 - rng.uniform(0.75, 1) * sector
    uptake = 1 + excess
    if rng.random() < 0.65:
        rind_mm = rng.uniform(4, 5 + 0.45 * radius) * np.exp(rng.uniform(0.2, 0.8) * canvas.texture(rng, radius))
        uptake += expit((tumour.depth_mm - rind_mm) / rng.uniform(1, 4)) * (rng.uniform(0.1, 1.6) - uptake)
    return uptake
