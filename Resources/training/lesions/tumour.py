"""The shapes of random lesions, from phantom spheres to large masses, each about the origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from training.canvas import Canvas, Ellipsoid, log_uniform, random_direction, random_rotation

_CELLS = 38
KINDS = {"mass": 0.72, "long": 0.08, "ring": 0.04, "rind": 0.06, "conglomerate": 0.05, "cystic": 0.05}
"""How often each is drawn. A small mass is often made a sphere."""


@dataclass(frozen=True, eq=False)
class Tumour:
    canvas: Canvas
    depth_mm: np.ndarray
    """Roughly the distance to the surface: positive inside."""
    radius_mm: float
    kind: str
    """A "sphere", or one of `KINDS`."""
    nodes: tuple[Ellipsoid, ...] = ()
    """Those of a conglomerate."""

    @property
    def spherical(self) -> bool:
        return self.kind == "sphere"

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
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    if kind in ("long", "ring", "rind"):
        return _thin_tumour(rng, kind)
    if kind == "conglomerate":
        return _conglomerate(rng)
    if kind == "cystic":
        return _mass(rng, log_uniform(rng, 8, 24), kind)
    return _mass(rng, log_uniform(rng, *[(2.8, 13), (13, 30), (30, 88)][rng.choice(3, p=[0.43, 0.34, 0.23])]), kind)


def _canvas_between(low: np.ndarray, high: np.ndarray) -> Canvas:
    step = (high - low).prod() ** (1 / 3) / _CELLS
    return Canvas(tuple(np.arange(start, stop + step, step) for start, stop in zip(low, high, strict=True)))


def _canvas_round(lobes: list[Ellipsoid], spare_mm: float) -> Canvas:
    low = np.min([lobe.center - lobe.reach(np.eye(3)) for lobe in lobes], axis=0)
    high = np.max([lobe.center + lobe.reach(np.eye(3)) for lobe in lobes], axis=0)
    return _canvas_between(low - spare_mm, high + spare_mm)


def _thin_tumour(rng: Generator, kind: str) -> Tumour:
    """A tumour that runs along a gullet or bowel, rings it, or spreads over a pleura or capsule."""
    axes, half_mm = random_rotation(rng), log_uniform(rng, 4, 14 if kind == "long" else 10)
    if kind == "long" and rng.random() < 0.5:
        axes = Rotation.from_rotvec(rng.normal(size=3) * 0.2).as_matrix()
    span_mm = rng.uniform(*{"long": (20, 100), "ring": (half_mm + 5, 38), "rind": (20, 65)}[kind])
    bend, stretch = rng.choice([0, 1]) * rng.uniform(0, 0.5) / span_mm, rng.choice([1, rng.uniform(1, 2.5)])
    opening = rng.uniform(-0.35, 0.65) if kind == "rind" else rng.choice([-9, -9, rng.uniform(-0.9, 0)])

    def depth_on(canvas: Canvas) -> np.ndarray:
        w, u, v = (canvas.along(axis, np.zeros(3)) for axis in axes)
        if kind == "long":
            return half_mm - np.sqrt((u - bend * w**2) ** 2 + v**2 + (np.abs(w) - span_mm).clip(0) ** 2)
        if kind == "ring":
            away = np.hypot(u, v)
            return np.minimum(half_mm - np.hypot(away - span_mm, w / stretch), u - opening * away)
        away = np.sqrt(w**2 + u**2 + (v / stretch**0.3) ** 2)
        return np.minimum(half_mm - np.abs(away - span_mm), w - opening * away)

    rough = Canvas((np.linspace(-1.35, 1.35, 33) * (span_mm + half_mm),) * 3)
    near = np.argwhere(depth_on(rough) > -rough.cell_mm / 2)
    low, high = rough.axes[0][near.min(axis=0)] - 9, rough.axes[0][near.max(axis=0)] + 9
    canvas = _canvas_between(low, high)
    depth = depth_on(canvas) + rng.choice([0, 0.1, 0.2]) * half_mm * canvas.texture(rng, 25).clip(-2, 2)
    centred = Canvas(tuple(axis - middle for axis, middle in zip(canvas.axes, (low + high) / 2, strict=True)))
    return Tumour(centred, depth.astype(np.float32), 1.4 * half_mm, kind)


def _conglomerate(rng: Generator) -> Tumour:
    """Nodes that have grown into one another."""
    nodes = [Ellipsoid(np.zeros(3), log_uniform(rng, 8, 22) * rng.uniform(0.8, 1.2, 3), random_rotation(rng))]
    for _ in range(rng.integers(1, 7)):
        parent, direction = nodes[rng.integers(len(nodes))], random_direction(rng)
        radii = log_uniform(rng, 7, 18) * rng.uniform(0.8, 1.2, 3)
        center = parent.center + direction * (parent.reach(direction) + radii.mean()) * rng.uniform(0.45, 0.72)
        nodes.append(Ellipsoid(center, radii, random_rotation(rng)))
    canvas = _canvas_round(nodes, 4)
    depth = np.max([canvas.depth(node) for node in nodes], axis=0)
    return Tumour(canvas, depth, float(nodes[0].radii.mean()), "conglomerate", tuple(nodes))


def _mass(rng: Generator, radius: float, kind: str) -> Tumour:
    spherical = kind == "mass" and rng.random() < np.interp(radius, [8, 19, 25], [0.7, 0.55, 0.04])
    stretch = np.exp(rng.normal(size=3).clip(-1.8, 1.8) * (0 if spherical else rng.uniform(0.05, 0.42)))
    radii = radius * stretch / stretch.prod() ** (1 / 3)
    lobes = [Ellipsoid(np.zeros(3), radii, np.eye(3) if rng.random() < 0.25 else random_rotation(rng))]
    if radius > 30 and rng.random() < 0.4:  # A large mass grows along the muscles of a limb or the trunk.
        along = Rotation.from_rotvec(rng.normal(size=3) * 0.15).as_matrix()
        lobes = [Ellipsoid(np.zeros(3), np.sort(radii)[::-1] * (1.2, 0.88, 0.95), along)]
    for _ in range(0 if spherical or radius < 6 else rng.choice([0, 0, 0, 0, 1, 2, 3, 5])):
        direction = random_direction(rng)
        center = direction * lobes[0].reach(direction) * rng.uniform(0.45, 0.9)
        lobes.append(Ellipsoid(center, radius * rng.uniform(0.35, 0.8) * rng.uniform(0.8, 1.2, 3), lobes[0].axes))
    roughness = 0 if spherical or rng.random() < 0.2 else rng.uniform(0.02, 0.22) * min(radii.min(), 28)
    spare = 2.2 * roughness + 0.12 * radius + np.interp(radius, [10, 25], [1.5, 6])
    canvas = _canvas_round(lobes, spare)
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
    return Tumour(canvas, depth, radius, "sphere" if spherical else kind)
