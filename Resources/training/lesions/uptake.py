"""How the tracer is spread within a lesion."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from training.canvas import Ellipsoid, log_uniform, random_direction
from training.lesions.tumour import Tumour


def paint_tumour(rng: Generator, tumour: Tumour, activity: np.ndarray, level: float, contrast: float) -> None:
    """Paint a tumour whose usual avid part is `contrast` times the `level` of the tissue round it."""
    canvas, radius = tumour.canvas, tumour.radius_mm
    excess = np.full(canvas.shape, contrast - 1, np.float32)
    grown = float(np.interp(radius, [6, 18], [0, 1])) * (0.3 if tumour.spherical else 1)
    for node in tumour.nodes:
        canvas.paint(excess, canvas.depth(node), (contrast - 1) * log_uniform(rng, 0.55, 1.8))
    if tumour.kind == "cystic":
        canvas.paint(activity, tumour.depth_mm, level * _cystic_uptake(rng, tumour, contrast))
        return
    if rng.random() < np.interp(radius, [22, 32, 45], [0, 0.3, 0.8]) * grown:
        # Uptake ends a little short of the anatomical edge in some places, and runs past it in others.
        shift_mm = rng.uniform(0.03, 0.15) * radius * canvas.texture(rng, radius * rng.uniform(0.5, 1.4))
        cover = expit(
            (tumour.depth_mm + np.minimum(shift_mm + rng.uniform(-2.5, 3), 3 + 0.1 * radius)) / rng.uniform(0.7, 2.5)
        )
        activity += cover * (level * _outgrown_uptake(rng, tumour, excess) - activity)
        return
    if rng.random() < 0.2 + 0.45 * grown and not tumour.spherical:
        scale_mm = max(radius * rng.uniform(0.3, 1.3), 5)
        excess *= np.exp(rng.uniform(0.05, 0.25 + 0.55 * grown) * canvas.texture(rng, scale_mm).clip(-2, 2))
    if rng.random() < grown * np.interp(
        radius, [14, 20, 35, 65], [0.3, 0.65, 0.65, 0]
    ):  # A hot part, which leaves the rest faint.
        excess = np.maximum(excess / rng.uniform(1.5, 6), min(contrast - 1, rng.uniform(1, 2)))
        for _ in range(rng.integers(1, 3)):
            center = tumour.rim[rng.integers(len(tumour.rim))] * rng.uniform(0, 0.8)
            part = Ellipsoid(center, radius * rng.uniform(0.3, 1) * rng.uniform(0.8, 1.2, 3), np.eye(3))
            canvas.paint(excess, canvas.depth(part), contrast - 1)
    elif rng.random() < 0.15 * float(np.interp(radius, [10, 16, 50, 62], [0, 1, 1, 0])):  # A hot focus in a mass.
        center = tumour.rim[rng.integers(len(tumour.rim))] * rng.uniform(0.3, 0.85)
        focus = Ellipsoid(center, np.full(3, radius * rng.uniform(0.2, 0.5)), np.eye(3))
        canvas.paint(excess, canvas.depth(focus), excess * rng.uniform(1.5, 4))
    uptake = 1 + excess
    solid = tumour.kind in ("ring", "rind")
    if not solid and rng.random() < 0.25 * np.interp(radius, [8, 15], [0, 1]) * (0.5 if tumour.spherical else 1):
        rind_mm = max(radius * rng.uniform(0.15, 0.6), 3)
        core = tumour.depth_mm - rind_mm * (1 + rng.uniform(0, 0.5) * canvas.texture(rng, radius))
        if rng.random() < 0.4:
            core = canvas.depth(Ellipsoid(rng.normal(size=3) * 0.12 * radius, np.full(3, radius - rind_mm), np.eye(3)))
        canvas.paint(uptake, np.minimum(core, tumour.depth_mm - 1.5), rng.uniform(0, 1.2 + 0.15 * contrast))
    canvas.paint(activity, tumour.depth_mm, level * uptake)


def _cystic_uptake(rng: Generator, tumour: Tumour, contrast: float) -> np.ndarray:
    """A node that is mostly fluid, with a thin wall and a solid part on one side."""
    canvas, radius = tumour.canvas, tumour.radius_mm
    uptake = np.full(canvas.shape, 1 + (contrast - 1) * rng.uniform(0.25, 1), np.float32)
    canvas.paint(uptake, tumour.depth_mm - rng.uniform(2, 4.5), rng.uniform(0.2, 1.5))
    center = tumour.rim[rng.integers(len(tumour.rim))]
    solid = Ellipsoid(center, np.full(3, radius * rng.uniform(0.6, 1.2)), np.eye(3))
    canvas.paint(uptake, canvas.depth(solid), contrast * rng.uniform(1, 2))
    return uptake


def _outgrown_uptake(rng: Generator, tumour: Tumour, excess: np.ndarray) -> np.ndarray:
    """A mass that has outgrown its blood supply: patchy, and often hollow."""
    canvas, radius = tumour.canvas, tumour.radius_mm
    patches = rng.uniform(0.2, 0.8) * canvas.texture(rng, radius * rng.uniform(0.6, 1.6))
    patches += rng.uniform(0.1, 0.45) * canvas.texture(rng, rng.uniform(8, 20))
    excess *= np.exp(patches.clip(-2, 1.5))
    if rng.random() < 0.4:  # Of low grade, but for a few foci.
        foci = expit(3 * (canvas.texture(rng, rng.uniform(0.3, 0.8) * radius) - rng.uniform(0.7, 2)))
        excess = rng.uniform(0.25, 1.6) * np.exp(patches.clip(-2, 1)) + rng.uniform(1.5, 6) * foci
    if rng.random() < 0.4:  # One end or side is barely avid.
        way = random_direction(rng)
        past_mm = canvas.along(way, np.zeros(3)) - rng.uniform(-0.3, 0.6) * tumour.reach(way)
        excess *= 1 - rng.uniform(0.7, 1) * expit(6 * past_mm / radius + 1.5 * canvas.texture(rng, radius))
    uptake = 1 + excess
    if rng.random() < 0.65:
        rind_mm = rng.uniform(4, 5 + 0.45 * radius) * np.exp(rng.uniform(0.2, 0.8) * canvas.texture(rng, radius))
        uptake += expit((tumour.depth_mm - rind_mm) / rng.uniform(1, 4)) * (rng.uniform(0.1, 1.6) - uptake)
    usual = float(np.quantile(uptake[tumour.depth_mm > 0], 0.7))
    for _ in range(
        rng.choice([0, 1, 2, 5], p=[0.45, 0.25, 0.15, 0.15]) if radius > 33 else 0
    ):  # Nodules that still grow, mostly at the rim.
        center = tumour.rim[rng.integers(len(tumour.rim))] * rng.triangular(0.2, 0.85, 0.92)
        nodule = Ellipsoid(center, log_uniform(rng, 6, 0.45 * radius + 2) * rng.uniform(0.7, 1.4, 3), np.eye(3))
        uptake += expit(canvas.depth(nodule) / 2) * usual * log_uniform(rng, 0.7, 5)
    return uptake
