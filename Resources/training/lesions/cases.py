"""Whole simulated cases: a scan, a reader's box and the truth."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from petseg.base.box import Box, as_point
from petseg.base.grid import Grid
from petseg.base.volume import Volume
from petseg.lesion.patch import CONTEXT_MM
from training.body import Body, Part
from training.canvas import Ellipsoid, log_uniform
from training.lesions.surroundings import (
    add_mucosa,
    add_organ,
    paint_neighbour,
    random_collapse,
    random_neighbours,
    random_tissue,
)
from training.lesions.tumour import Tumour, random_tumour
from training.lesions.uptake import paint_tumour
from training.scanner import random_scanner

_EMPTY_SHARE = 0.14
_MOST_BOX_VOXELS = 45_000  # Keeps simulation quick; a view could not show finer voxels in such a box.
_LEAST_CONTRAST_TO_NOISE = 4.0  # Rose's criterion: a reader would not mark a fainter lesion.
_LEAST_PROMINENCE = 1.35  # Nor one that is lost in a neighbour's spill.
_LEAST_USUAL_PROMINENCE = 1.27
_WIDE_MM = 85.0  # How far the coarse scan reaches past the tumour: about as far as a click's first view.
_SITES = {Part.SOFT: 0.45, Part.LIVER: 0.25, Part.LUNGS: 0.12, Part.MUCOSA: 0.08, Part.BONE: 0.05, Part.BLOOD: 0.05}


@dataclass(frozen=True, eq=False)
class Case:
    """The tumour's millimetres are the scans' z, y and x."""

    scan: Volume
    """Round the box."""
    wide_scan: Volume
    """The same scene on coarse voxels, for the views that need more. It is `scan` where the image was cropped."""
    box: Box
    tumour: Tumour | None
    """None if the box holds no lesion."""
    neighbours: list[Ellipsoid]


def random_case(rng: Generator, body: Body) -> Case:
    """Return a case in the body, in a limb or other plain tissue, or in a phantom."""
    empty = rng.random() < _EMPTY_SHARE
    while (case := _attempt(rng, body, empty=empty)) is None:
        pass
    return case


def _attempt(rng: Generator, body: Body, *, empty: bool) -> Case | None:
    """Return a case, or None if no reader would have marked it. An empty box is laid out round an unpainted tumour."""
    tumour = random_tumour(rng)
    phantom = rng.random() < (0.65 if tumour.spherical and not empty else 0.15)
    in_body = not phantom and rng.random() < (0.55 if tumour.radius_mm < 30 else 0.25)
    collapse = None if empty or in_body or tumour.kind not in ("mass", "sphere") else random_collapse(rng, tumour)
    box = _random_box(rng, tumour, collapse)
    scanner = random_scanner(rng, (np.prod(box.size_mm) / _MOST_BOX_VOXELS) ** (1 / 3))
    positions = _random_positions(rng, tumour, box, scanner.voxel_mm)
    neighbours = [each for each in random_neighbours(rng, tumour) if not _rivals(each[0], tumour, box, empty=empty)]
    lesion = box.mask(_grid_of(positions)) & (tumour.depth_at(positions) > 0)
    if lesion.sum() < 2:
        return None

    low, high = (np.array([axis[end] for axis in positions]) for end in (0, -1))
    canvas, window = tumour.canvas.extended(low - 6, high + 6, max(3.5, (high - low).max() / 34))
    cropped = rng.random() < np.interp(tumour.radius_mm, [20, 50], [0.3, 0.5])
    if not cropped:
        low, high = np.minimum(low, tumour.rim.min(0) - _WIDE_MM), np.maximum(high, tumour.rim.max(0) + _WIDE_MM)
        canvas, inner = canvas.extended(low, high, max(7, (high - low).max() / 34))
        window = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(inner, window, strict=True))
    if in_body:
        site = body.random_site(rng, rng.choice(list(_SITES), p=list(_SITES.values())))
        activity = body.uptake_on(rng, canvas, site)
    else:
        activity = random_tissue(rng, canvas, tumour, collapse, phantom=phantom)
        if not collapse and tumour.radius_mm < 38 and rng.random() < 0.27:
            add_organ(rng, canvas, activity)
        elif not (phantom or collapse) and tumour.radius_mm < 20 and rng.random() < 0.15:
            add_mucosa(rng, canvas, tumour, activity)
    under = activity[window][tumour.depth_mm > -2]
    level = max(float(np.quantile(under, 0.9)), 0.15)
    if in_body and (under.max() > 7 or under.min() < 0.05):  # In the brain, the urine or the air.
        return None
    contrast = log_uniform(rng, *[(2.5, 14), (1.6, 40), (40, 400)][rng.choice(3, p=[0.74, 0.24, 0.02])])
    if level > 2 and rng.random() < 0.6:  # Few tumours are many times as hot as the liver.
        contrast = log_uniform(rng, 1.35, 3.5)
    # Partial volume hides a small lesion, so one that gets marked is hot enough to stand out from normal tissue.
    recovery = scanner.recovery(tumour.radius_mm)
    contrast = max(contrast, 1 + (4.5 if collapse else 0.4 if phantom or level > 2 else 1) / recovery)
    for neighbour, ratio in neighbours:
        paint_neighbour(rng, canvas, activity, neighbour, level * max(contrast * ratio, 1.5))
    blurred = surroundings = scanner.blurred(canvas, activity, positions)
    if not empty:
        if phantom and tumour.spherical and rng.random() < 0.5:  # A fillable sphere's plastic wall.
            tumour.canvas.paint(activity[window], tumour.depth_mm + rng.uniform(0.4, 1.1), 0)
        paint_tumour(rng, tumour, activity[window], level, contrast)
        blurred = scanner.blurred(canvas, activity, positions)
        if blurred[lesion].max() < _LEAST_PROMINENCE * np.quantile(surroundings[lesion], 0.7):
            return None
        # Only a large mass, whose outline can be guessed, may be mostly out of sight.
        if tumour.radius_mm < 25 and np.median(blurred[lesion] / surroundings[lesion]) < _LEAST_USUAL_PROMINENCE:
            return None

    noise = log_uniform(rng, 0.06, 0.45) if rng.random() < 0.8 else log_uniform(rng, 0.01, 0.08)
    noise = min(noise, (contrast - 1) * recovery * max(1, tumour.radius_mm / 15) / _LEAST_CONTRAST_TO_NOISE)
    wide_scan = scan = Volume(scanner.image(rng, blurred, positions, level, noise), _grid_of(positions))
    if not cropped:
        voxel_mm = np.maximum(scanner.voxel_mm, max(4.5, (high - low).max() / 56))
        coarse = replace(scanner, voxel_mm=voxel_mm, tomographic=False, deconvolutions=min(scanner.deconvolutions, 2))
        positions = [np.arange(*span) for span in zip(low, high, voxel_mm, strict=True)]
        noise *= float(np.prod(scanner.voxel_mm / voxel_mm)) ** 0.2  # Noise is correlated, so binning gains little.
        voxels = coarse.image(rng, coarse.blurred(canvas, activity, positions), positions, level, noise)
        wide_scan = Volume(voxels, _grid_of(positions))
    return Case(scan, wide_scan, box, None if empty else tumour, [each for each, _ in neighbours])


def _grid_of(positions: list[np.ndarray]) -> Grid:
    spacing_mm = [axis[1] - axis[0] for axis in positions]
    return Grid.axial(tuple(map(len, positions)), spacing_mm, [axis[0] for axis in positions[::-1]])


def _random_box(rng: Generator, tumour: Tumour, collapse: Ellipsoid | None) -> Box:
    """Return a box from slightly too tight to very loose and off centre, and sometimes turned."""
    axes = Rotation.from_rotvec(rng.normal(size=3) * 0.5).as_matrix() if rng.random() < 0.1 else np.eye(3)
    least, most = [(-2, 4), (2, 14), (4, 26), (5, 42)][rng.choice(4, p=[0.14, 0.24, 0.34, 0.28])]
    margins = rng.uniform(least, most, (2, 3))
    if tumour.radius_mm > 30 and rng.random() < 0.6:  # A mass is plain on CT, so the reader frames it closely.
        margins = rng.uniform(1, 16, (2, 3))
    if rng.random() < 0.2:  # Evenly, as when a box is grown from a click.
        margins = margins[0, 0] + rng.uniform(0, 2, (2, 3))
    if rng.random() < 0.08:  # Far out on one side.
        margins[rng.integers(2), rng.integers(3)] += rng.uniform(0, 2) * min(tumour.radius_mm, 25)
    if rng.random() < 0.06:  # One face cuts the lesion.
        margins[rng.integers(2), rng.integers(3)] = -rng.uniform(0, 1.1) * tumour.radius_mm
    offsets = tumour.rim @ axes.T
    if collapse and rng.random() < 0.85:  # On CT the two are one mass, so the reader frames both.
        center, reach = axes @ collapse.center, collapse.reach(axes)
        offsets, margins = np.vstack([offsets, center - reach, center + reach]), 0.6 * margins
    low, high = offsets.min(axis=0) - margins[0], offsets.max(axis=0) + margins[1]
    size_mm = np.maximum(high - low, 8)
    return Box(as_point(((low + high) / 2 @ axes)[::-1]), as_point(size_mm), tuple(axes[:, ::-1]))


def _random_positions(rng: Generator, tumour: Tumour, box: Box, voxel_mm: np.ndarray) -> list[np.ndarray]:
    """Return voxel centres that span the box and its context, unless the scan ends sooner."""
    corners = box.corners()[:, ::-1]
    low, high = corners.min(axis=0) - CONTEXT_MM, corners.max(axis=0) + CONTEXT_MM
    if rng.random() < 0.1:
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
        return bool(np.abs(offset).max() < 1.25)
    own = to_box @ ((tumour.rim.min(axis=0) + tumour.rim.max(axis=0)) / 2 - center)
    return bool(np.linalg.norm(offset) < np.linalg.norm(own) + 0.2)
