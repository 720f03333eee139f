"""Simulated scans of part or all of a body, with their truth."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from petseg.organs.labels import LESION
from training.body import Body, Part, random_body
from training.canvas import Canvas, log_uniform
from training.organs.details import DetailedBody, detailed
from training.organs.disease import Tumour, paint_tumours, random_tumours
from training.organs.uptake import normal_uptake
from training.scanner import random_scanner


@dataclass(frozen=True, eq=False)
class Scan:
    suv: np.ndarray
    classes: np.ndarray
    numbers: np.ndarray
    """Each voxel's place in `tumours`, from 1, or 0."""
    tumours: list[Tumour]
    above_dome_mm: np.ndarray
    """Each slice's height over the top of the liver."""
    psma: bool
    levels: np.ndarray
    """The true SUV of each part."""


def random_patient(rng: Generator, paths: list[Path]) -> DetailedBody:
    while (patient := detailed(rng, random_body(rng, paths))) is None:
        pass
    return patient


def random_scan(
    rng: Generator, patient: DetailedBody, shape: tuple[int, ...], voxel_mm: np.ndarray, tumours: int
) -> Scan:
    """Return a scan of that many voxels at a random height, of the patient stretched to a random build."""
    stretch = rng.triangular(0.72, 1, 1.15) * np.exp(rng.normal(0, 0.05, 3))
    axes = [axis * each for axis, each in zip(patient.body.canvas.axes, stretch, strict=True)]
    dome, skull = patient.dome_mm * stretch[0], patient.skull_mm * stretch[0]
    half = (np.array(shape) - 1) * voxel_mm / 2
    spare = max(skull + 170 - 2 * half[0], 0)
    center = [half[0] + np.clip(rng.uniform(-0.05, 1), 0, 1) * spare, *(patient.middle * stretch[1:])]
    if rng.random() < 0.24:  # Most scans end in the head, or just above it.
        center[0] = skull + (log_uniform(rng, 12, 80) if rng.random() < 0.4 else rng.uniform(80, 175)) - half[0]
    center += rng.normal(0, 1, 3) * [3, 14, 14]
    positions = [at + np.linspace(-side, side, n) for at, side, n in zip(center, half, shape, strict=True)]
    window = tuple(
        slice(*np.searchsorted(axis, at[[0, -1]] + [-8, 8])) for axis, at in zip(axes, positions, strict=True)
    )
    body = Body(
        Canvas(tuple(axis[at] for axis, at in zip(axes, window, strict=True))), patient.body.parts[window].copy()
    )

    psma = rng.random() < 0.3
    activity, classes, levels = normal_uptake(rng, body, psma=psma)
    drawn = random_tumours(rng, body, levels, tumours)
    numbers = paint_tumours(rng, body, activity, drawn)
    classes[numbers > 0] = LESION
    nearest = [abs(at[:, None] - axis).argmin(1) for axis, at in zip(body.canvas.axes, positions, strict=True)]
    cells = np.ix_(*nearest)
    suv = _imaged(rng, body.canvas, activity, positions, voxel_mm, max(levels[Part.BLOOD], 2))
    return Scan(suv, classes[cells], numbers[cells], drawn, positions[0] - dome, psma, levels)


def _imaged(
    rng: Generator,
    canvas: Canvas,
    activity: np.ndarray,
    positions: list[np.ndarray],
    voxel_mm: np.ndarray,
    level: float,
) -> np.ndarray:
    scanner = replace(random_scanner(rng, 2), voxel_mm=voxel_mm, tomographic=False, deconvolutions=0)
    blurred = scanner.blurred(canvas, activity, positions)
    image = scanner.image(rng, blurred, positions, level, log_uniform(rng, 0.03, 0.3))
    for end in (0, -1):  # The last slices of a scan have the fewest counts.
        image[end] *= np.exp(rng.uniform(0, 0.35) * rng.standard_normal(image.shape[1:], np.float32))
    return image.clip(0).astype(np.float32)
