"""The steps from a scan to a heart, for both methods."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from petseg.base.errors import Flag, InputError
from petseg.base.grid import Grid
from petseg.base.progress import Progress
from petseg.base.surface import Surface
from petseg.base.volume import Volume
from petseg.thorax.attenuation import Calibration, calibrate
from petseg.thorax.bounded_surface import fit_to_anatomy, fit_to_start
from petseg.thorax.doubts import BESIDE_MM, UNMEASURED, doubts
from petseg.thorax.dual_surface import minimise_dual_surfaces
from petseg.thorax.ellipsoid import Ellipsoid
from petseg.thorax.landmarks import Landmarks, find_landmarks
from petseg.thorax.lungs import Chest, find_chest
from petseg.thorax.mrf import mrf_tissues
from petseg.thorax.paper import NO_LUNGS, edge_strength, start_from_lungs
from petseg.thorax.simplex_mesh import sphere_mesh
from petseg.thorax.tissues import Tissue, chest_tissues, on_scan_grid
from petseg.thorax.working_grid import sampled, working_image

_SMALLEST_HEART_ML = 20  # Less than the thinnest slab of one. A surface that finds no room shrinks to this.
_LONGEST_SLAB_MM, _SLAB_ABOVE_DIAPHRAGM_MM = 200, 110


@dataclass(frozen=True, eq=False)
class Heart:
    """A heart and the tissues round it. The three images are on the scan's own grid."""

    mask: Volume
    surface: Surface
    tissues: Volume
    """0 background, 1 body edge and bed, 2 lung, 3 soft tissue."""
    mu: Volume
    """The segmented attenuation map, in 1/cm at 511 keV."""
    volume_ml: float
    lung_per_cm: float
    soft_tissue_per_cm: float
    method: str
    start: Ellipsoid
    """The start that was used or, where `auto` had none from the user, the ellipsoid most like its result."""
    start_is_manual: bool
    scan: Volume
    calibration: Calibration
    flags: tuple[Flag, ...]
    edited: bool = False


def extract_heart(scan: Volume, method: str, manual_start: Ellipsoid | None, progress: Progress) -> Heart:
    progress(0, "Finding the lungs")
    calibration = calibrate(scan)
    image = working_image(scan, calibration)
    chest = find_chest(image)
    view = image.grid.crop(chest.window)
    if manual_start and not view.contains(manual_start.center):
        raise InputError("The starting ellipsoid's centre is outside the chest; move it into the heart.")
    progress(0.3, "Fitting the heart's surface")
    landmarks, start = find_landmarks(chest.crop(chest.window)), manual_start
    if method == "paper":
        tissues, start, points = _by_paper(image, chest, landmarks, start)
        center = start.center
    else:
        center, radii = fit_to_start(landmarks, start) if start else fit_to_anatomy(landmarks)
        tissues, points = chest_tissues(chest), center + radii[:, None] * sphere_mesh().directions
    surface = sphere_mesh().surface(_within_slices(center, points, view))
    mask = surface.voxelised(scan.grid)
    if mask.volume_ml < _SMALLEST_HEART_ML:
        raise InputError(
            "No heart was found between the lungs; check that the image shows one and that its orientation is right."
        )
    progress(0.6, "Making the attenuation map")
    labels, mu = on_scan_grid(tissues, chest, scan, calibration)
    flags = scan.flags + calibration.flags + tuple(doubts(landmarks, surface, inferred=start is None))
    if not np.isfinite(scan.voxels[scan.grid.window_around(surface.points_lps, BESIDE_MM)]).all():
        flags += (UNMEASURED,)
    start = start or Ellipsoid.like(surface.voxelised(view).points_lps())
    return Heart(
        scan.like(mask.full()), surface, labels, mu, mask.volume_ml, chest.lung_level, chest.soft_level,
        method, start, manual_start is not None, scan, calibration, flags,
    )  # fmt: skip


def _by_paper(
    image: Volume, chest: Chest, landmarks: Landmarks, start: Ellipsoid | None
) -> tuple[np.ndarray, Ellipsoid, np.ndarray]:
    """Return the tissue classes, the start, and the surface's vertices."""
    filtered = ndimage.median_filter(image.voxels, 3)
    tissues = mrf_tissues(filtered, image.grid.spacing_mm)
    # Departure: only the chest is searched, or a whole-body scan's bowel and sinuses would count as lung.
    window = chest.window
    grid = image.grid.crop(window)
    lungs, z = tissues[window] == Tissue.LUNG, grid.axes_lps()[0]
    if lungs[landmarks.chest.lungs].mean() < 0.5:  # Its flood fill needs an unbroken chest wall.
        raise InputError(NO_LUNGS)
    if np.ptp(z) > _LONGEST_SLAB_MM and landmarks.diaphragm_z is not None:
        # Departure: the paper's slab was centred on the heart. The whole lungs' centre is above it.
        lungs[z > landmarks.diaphragm_z + _SLAB_ABOVE_DIAPHRAGM_MM] = False
    start = start or start_from_lungs(lungs, landmarks.chest.midline, grid)
    strength = np.pad(edge_strength(filtered[window], tissues[window], grid.spacing_mm), 1)
    return tissues, start, minimise_dual_surfaces(partial(sampled, strength, grid.padded(1)), start)


def _within_slices(center: np.ndarray, points: np.ndarray, grid: Grid) -> np.ndarray:
    """Draw vertices in towards the centre until they are in the image, so that surface and mask agree."""
    z = grid.axes_lps()[0]
    rise = points[:, 2] - center[2]
    room = np.where(rise > 0, z[-1] - center[2], center[2] - z[0]) + grid.spacing_mm[0] / 2
    return center + (points - center) * (room / np.maximum(np.abs(rise), room))[:, None]
