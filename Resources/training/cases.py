"""Whole simulated cases: a scan, a reader's box and the truth."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from petseg.base.box import Box, as_point
from petseg.base.grid import Grid
from petseg.base.volume import Volume
from petseg.lesion.patch import CONTEXT_MM, Patch
from training.anatomy import paint_neighbour, random_collapse, random_neighbours, random_tissue
from training.canvas import Canvas, Ellipsoid, log_uniform
from training.scanner import random_scanner
from training.tumour import Tumour, paint_tumour, random_tumour

_EMPTY_SHARE = 0.12
_MOST_BOX_VOXELS = 45_000  # Keeps simulation quick; the frame could not show finer voxels in such a box.
_LEAST_CONTRAST_TO_NOISE = 4.0  # Rose's criterion: a reader would not box a fainter lesion.
_LEAST_PROMINENCE = 1.5  # Nor one that is lost in a neighbour's spill.


@dataclass(frozen=True, eq=False)
class Case:
    patch: Patch
    tumour: Tumour | None
    """None if the box holds no lesion."""
    positions: list[np.ndarray]
    """The voxel centres along each axis, in the tumour's millimetres."""

    def depth_mm(self, positions: list[np.ndarray] | None = None) -> np.ndarray:
        """Return the depth in the lesion of each voxel, or of other points. It is positive inside."""
        positions = positions or self.positions
        if self.tumour is None:
            return np.full([len(axis) for axis in positions], -np.inf, np.float32)
        return self.tumour.depth_at(positions)


def random_case(rng: Generator) -> Case:
    empty = rng.random() < _EMPTY_SHARE
    while (case := _attempt(rng, empty=empty)) is None:
        pass
    return case


def _attempt(rng: Generator, *, empty: bool) -> Case | None:
    """Return a case, or None if no reader would have drawn it. An empty box is laid out round an unpainted tumour."""
    tumour = random_tumour(rng)
    collapse = None if empty else random_collapse(rng, tumour)
    box = _random_box(rng, tumour, collapse)
    scanner = random_scanner(rng, (np.prod(box.size_mm) / _MOST_BOX_VOXELS) ** (1 / 3))
    positions = _random_positions(rng, tumour, box, scanner.voxel_mm)
    grid = Grid.axial(tuple(map(len, positions)), scanner.voxel_mm, [axis[0] for axis in positions[::-1]])
    neighbours = [each for each in random_neighbours(rng, tumour) if not _rivals(each[0], tumour, box, empty=empty)]
    inside = box.mask(grid)
    if neighbours and rng.random() < 0.08:  # The reader has excluded one.
        inside &= Canvas(tuple(positions)).depth(neighbours[-1][0]) < -rng.uniform(0, 4)
    lesion = inside & (tumour.depth_at(positions) > 0)
    if inside.sum() < 27 or lesion.sum() < 3:
        return None

    low, high = (np.array([axis[end] for axis in positions]) for end in (0, -1))
    canvas, window = tumour.canvas.extended(low - 6, high + 6, max(3.5, (high - low).max() / 36))
    phantom = rng.random() < (0.7 if tumour.spherical and not empty else 0.25)
    activity = random_tissue(rng, canvas, tumour, collapse, phantom=phantom)
    level = max(float(np.quantile(activity[window][tumour.depth_mm > -2], 0.9)), 0.15)
    contrast = log_uniform(rng, *[(2.5, 14), (1.6, 40), (40, 400)][rng.choice(3, p=[0.73, 0.24, 0.03])])
    # Partial volume hides a small lesion, so one that gets boxed is hot enough to stand out from normal tissue.
    recovery = scanner.recovery(tumour.radius_mm)
    contrast = max(contrast, 1 + (2.5 if collapse else 0.45 if phantom else 1) / recovery)
    for body, ratio in neighbours:
        paint_neighbour(rng, canvas, activity, body, level * max(contrast * ratio, 1.5))
    blurred = surroundings = scanner.blurred(canvas, activity, positions)
    if not empty:
        if phantom and tumour.spherical and rng.random() < 0.5:  # A fillable sphere's plastic wall.
            tumour.canvas.paint(activity[window], tumour.depth_mm + rng.uniform(0.4, 1.1), 0)
        paint_tumour(rng, tumour, activity[window], level, contrast)
        blurred = scanner.blurred(canvas, activity, positions)
        if blurred[lesion].max() < _LEAST_PROMINENCE * np.quantile(surroundings[lesion], 0.7):
            return None

    noise = log_uniform(rng, 0.06, 0.45) if rng.random() < 0.8 else log_uniform(rng, 0.01, 0.08)
    noise = min(noise, (contrast - 1) * recovery * max(1, tumour.radius_mm / 15) / _LEAST_CONTRAST_TO_NOISE)
    volume = Volume(scanner.image(rng, blurred, positions, level, noise), grid)
    return Case(Patch(volume, box, inside), None if empty else tumour, positions)


def _random_box(rng: Generator, tumour: Tumour, collapse: Ellipsoid | None) -> Box:
    """Return a box from slightly too tight to very loose and off centre, and sometimes turned."""
    axes = Rotation.from_rotvec(rng.normal(size=3) * 0.5).as_matrix() if rng.random() < 0.1 else np.eye(3)
    least, most = [(-2, 4), (2, 14), (4, 26), (5, 42)][rng.choice(4, p=[0.14, 0.24, 0.34, 0.28])]
    margins = rng.uniform(least, most, (2, 3))
    if rng.random() < 0.2:  # Evenly, as when a box is grown from a click.
        margins = margins[0, 0] + rng.uniform(0, 2, (2, 3))
    if rng.random() < 0.08:  # Far out on one side.
        margins[rng.integers(2), rng.integers(3)] += rng.uniform(0, 2) * min(tumour.radius_mm, 25)
    if rng.random() < 0.04:  # One face cuts the lesion.
        margins[rng.integers(2), rng.integers(3)] = -rng.uniform(0, 0.5) * tumour.radius_mm
    offsets = tumour.rim @ axes.T
    if collapse and rng.random() < 0.7:  # On CT the two are one mass, so the reader frames both.
        center, reach = axes @ collapse.center, collapse.reach(axes)
        offsets, margins = np.vstack([offsets, center - reach, center + reach]), 0.6 * margins
    low, high = offsets.min(axis=0) - margins[0], offsets.max(axis=0) + margins[1]
    size_mm = np.maximum(high - low, 8)
    return Box(as_point(((low + high) / 2 @ axes)[::-1]), as_point(size_mm), tuple(axes[:, ::-1]))


def _random_positions(rng: Generator, tumour: Tumour, box: Box, voxel_mm: np.ndarray) -> list[np.ndarray]:
    """Return voxel centres that span the box and its context, unless the scan ends sooner."""
    corners = box.corners()[:, ::-1]
    low, high = corners.min(axis=0) - CONTEXT_MM, corners.max(axis=0) + CONTEXT_MM
    if rng.random() < 0.15:
        cut = rng.choice(3, p=[0.6, 0.2, 0.2])
        low[cut] = max(low[cut], tumour.rim[:, cut].min() + rng.uniform(-15, tumour.radius_mm))
    spans = zip(low, high, voxel_mm, strict=True)
    return [np.arange(start - rng.uniform(0, step), stop + step, step) for start, stop, step in spans]


def _rivals(body: Ellipsoid, tumour: Tumour, box: Box, *, empty: bool) -> bool:
    """Tell whether a reader could have meant this neighbour by the box."""
    to_box = np.array(box.axes)[:, ::-1] / (np.array(box.size_mm)[:, None] / 2)
    center = np.array(box.center[::-1])
    offset = to_box @ (body.center - center)
    if empty:
        return bool(np.abs(offset).max() < 1.1)
    own = to_box @ ((tumour.rim.min(axis=0) + tumour.rim.max(axis=0)) / 2 - center)
    return bool(np.linalg.norm(offset) < np.linalg.norm(own) + 0.2)
