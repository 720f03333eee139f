"""A whole-body FDG scan with normal organs and known lesions, before and after treatment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from petseg.base import units
from petseg.base.block import Block
from petseg.base.box import Box, Point, as_point
from petseg.base.grid import Grid
from petseg.base.source import Source
from petseg.base.volume import Volume
from petseg.phantoms.lesion import ellipsoid
from petseg.phantoms.scanner import scanned

_CLEARANCE_MM = 12.0  # Between a lesion and its box.
LIVER_LPS, AORTA_LPS = (-75.0, 0.0, -10.0), (20.0, 45.0, 130.0)
# Centre and radii in LPS mm, and typical SUVbw an hour after injection. Later rows lie over earlier ones.
_ORGANS = {
    "trunk": ((0, 0, -30), (165, 115, 400), 0.7),
    "hips": ((0, 15, -330), (175, 112, 190), 0.7),
    "shoulders": ((0, 5, 200), (175, 85, 110), 0.7),
    "neck": ((0, 5, 320), (58, 58, 90), 0.9),
    "head": ((0, 0, 420), (78, 98, 100), 0.9),
    "brain": ((0, 5, 440), (64, 80, 58), 8.0),
    "right lung": ((-78, 5, 150), (52, 70, 105), 0.35),
    "left lung": ((82, 5, 150), (48, 70, 105), 0.35),
    "heart": ((25, -30, 95), (52, 42, 45), 1.8),
    "aorta": (AORTA_LPS, (14, 14, 130), 1.7),
    "liver": (LIVER_LPS, (75, 75, 65), 2.3),
    "right kidney": ((-62, 50, -110), (22, 22, 48), 3.2),
    "left kidney": ((66, 50, -95), (22, 22, 48), 3.2),
    "bladder": ((0, -15, -330), (38, 32, 22), 20.0),
}
_HU = {"right lung": -750, "left lung": -750, "liver": 60, "heart": 45, "aorta": 45}
# Centre, radii and SUVbw at baseline.
LESIONS = (
    ((-8, -20, 200), (21, 18, 24), 14.0),
    ((36, -8, 305), (11, 11, 14), 9.0),
    ((-132, 0, 225), (13, 12, 13), 10.0),
    ((18, 10, -180), (15, 15, 22), 11.0),
)


@dataclass(frozen=True, eq=False)
class WholeBodyPhantom:
    volume: Volume
    truth: np.ndarray
    """Lesion n has label n."""
    boxes: list[Box]
    liver_lps: Point
    aorta_lps: Point


def whole_body_phantom(
    uptake_left: Sequence[float] = (1, 1, 1, 1), shift_mm: ArrayLike = (0, 0, 0), *, seed: int = 0
) -> WholeBodyPhantom:
    """Return a scan in which each of the `LESIONS` keeps a share of its baseline uptake; 0 removes it."""
    grid = Grid.axial((240, 72, 104), 4.0, (-206, -142, -430))
    activity, truth = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, np.uint8)

    def moved(point: ArrayLike) -> Point:
        return as_point(np.add(point, shift_mm))

    for center, radii, suv in _ORGANS.values():
        _paint(activity, grid, moved(center), radii, suv)
    for label, ((center, radii, suv), share) in enumerate(zip(LESIONS, uptake_left, strict=True), 1):
        if share:
            inside = _paint(activity, grid, moved(center), radii, share * suv)
            truth[inside.window][inside.voxels] = label
    source = Source(
        patient_id="PHANTOM",
        modality="PT",
        scan_date="2020-01-06",
        scanner="Simulated",
        reconstruction="Gaussian 7 mm",
        tracer="FDG",
        dose_mbq=300,
        uptake_time_min=60,
        weight_kg=75,
        height_cm=175,
        sex="M",
    )
    volume = Volume(scanned(activity, grid, fwhm_mm=7, noise=0.13, seed=seed), grid, units.SUV_BW, source)
    boxes = [Box(moved(center), as_point(2 * np.add(radii, _CLEARANCE_MM))) for center, radii, _ in LESIONS]
    return WholeBodyPhantom(volume, truth, boxes, moved(LIVER_LPS), moved(AORTA_LPS))


def whole_body_pair(uptake_left: Sequence[float] = (0.45, 0, 0, 0.5)) -> tuple[WholeBodyPhantom, WholeBodyPhantom]:
    """Return a baseline and a follow-up, for which the patient lies a little differently. The default is a PMR."""
    follow_up = whole_body_phantom(uptake_left, (10, -6, -22), seed=1)
    source = replace(follow_up.volume.source, scan_date="2020-04-06", dose_mbq=285, uptake_time_min=64)
    return whole_body_phantom(), replace(follow_up, volume=replace(follow_up.volume, source=source))


def whole_body_ct(source: Source) -> Volume:
    """Return a planning CT of the baseline, from the pelvis to the jaw, on a finer grid than the PET's."""
    grid = Grid.axial((114, 128, 192), (5, 2, 2), (-191, -127, -225))
    hu = np.full(grid.shape, -1000, np.float32)
    for name, (center, radii, _) in _ORGANS.items():
        _paint(hu, grid, center, radii, _HU.get(name, 20))
    for center, radii, _ in LESIONS:
        _paint(hu, grid, center, radii, _HU["liver"])
    return Volume(hu, grid, units.HU, replace(source, modality="CT"))


def _paint(image: np.ndarray, grid: Grid, center: Point, radii: Point, value: float) -> Block:
    """Lay an ellipsoid over the image, and return its voxels."""
    window = grid.window_around(Box(center, as_point(np.multiply(radii, 2))).corners(), grid.spacing_mm.max())
    share = ellipsoid(grid.crop(window), center, radii)
    image[window] += share * (value - image[window])
    return Block(share > 0.5, window, grid)
