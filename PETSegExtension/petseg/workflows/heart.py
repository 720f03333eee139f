"""From a transmission scan or a CT to a heart, and from a heart to its result folder."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from petseg.base.block import Block
from petseg.base.box import Box
from petseg.base.errors import InputError
from petseg.base.mask_surface import surface_of
from petseg.base.progress import Progress, no_progress
from petseg.base.volume import Volume
from petseg.files.images import write_image
from petseg.files.meshes import write_surface
from petseg.files.output import HEART_MASK_FILE, OVERLAY_FILE, RESULT_FILE, refuse_existing, staged_folder
from petseg.files.result_json import result_document, write_result
from petseg.reports.overlay import BLUE, RED, Outline, captioned, three_planes
from petseg.thorax.ellipsoid import Ellipsoid
from petseg.thorax.heart import Heart, extract_heart
from petseg.thorax.settings import DEFAULT_METHOD, check_method
from petseg.thorax.tissues import Tissue

HEART_FILES = (HEART_MASK_FILE, "heart.vtp", "tissues.nii.gz", "mu.nii.gz", OVERLAY_FILE, RESULT_FILE)
_FIELD_MM = 320


def segment_heart(
    volume: Volume, method: str = DEFAULT_METHOD, *, start: Box | None = None, progress: Progress = no_progress
) -> Heart:
    """Find the heart, the tissue classes and the attenuation map.

    Parameters
    ----------
    volume
        A transmission scan, attenuation map or CT that shows both lungs, in 1/cm, 1/mm or HU.
    method
        "auto", or "paper" for the method of Juslin and Tohka.
    start
        The box that the starting ellipsoid fills. `auto` then keeps to it wherever no lung or chest wall is near.
        `Heart.start.box`, from a first run, is a good one to move and resize.
    """
    check_method(method)
    return extract_heart(volume, method, Ellipsoid(start) if start else None, progress)


def with_mask(heart: Heart, mask: Block) -> Heart:
    """Return the heart with a mask that may have been edited by hand, on the same grid."""
    if np.array_equal(mask.full(), heart.mask.voxels):
        return heart
    if not mask.voxels.any():
        raise InputError("The heart's mask is empty.")
    return replace(
        heart, mask=heart.scan.like(mask.full()), surface=surface_of(mask), volume_ml=mask.volume_ml, edited=True
    )


def heart_document(heart: Heart) -> dict[str, Any]:
    """Return the content of `result.json`."""
    lung_voxels = np.count_nonzero(heart.tissues.voxels == np.uint8(Tissue.LUNG))
    return result_document(
        "heart",
        heart.mu.unit,
        heart.scan.source,
        heart.flags,
        method=heart.method,
        edited=heart.edited,
        start=asdict(heart.start.box) | {"manual": heart.start_is_manual},
        heart={"volume_ml": heart.volume_ml, "centroid": _heart_block(heart).points_lps().mean(axis=0)},
        lungs={"volume_ml": lung_voxels * heart.scan.grid.voxel_ml},
        attenuation={
            "input_unit": heart.calibration.unit,
            "conversion": heart.calibration.conversion,
            "lung_per_cm": heart.lung_per_cm,
            "soft_tissue_per_cm": heart.soft_tissue_per_cm,
        },
    )


def _heart_block(heart: Heart) -> Block:
    window = heart.mask.grid.window_around(heart.surface.points_lps)
    return Block(heart.mask.voxels[window], window, heart.mask.grid)


def heart_overlay(heart: Heart) -> Image.Image:
    """Return three views of the scan through the heart, with the heart and lungs outlined."""
    center = heart.surface.points_lps.mean(axis=0)
    window = heart.scan.grid.window_around(center, _FIELD_MM / 2)
    part = heart.scan.crop(window)
    lungs = Block(heart.tissues.voxels[window] == np.uint8(Tissue.LUNG), window, heart.scan.grid)
    outlines = [Outline(lungs, BLUE, "Lungs"), Outline(_heart_block(heart), RED, "Heart")]
    shown = part.like(heart.calibration.per_cm(part.voxels))
    views = three_planes(shown, outlines, center, _FIELD_MM, (0, 1.3 * heart.soft_tissue_per_cm), pixels=400)
    lines = [
        f"Heart {heart.volume_ml:.0f} ml, method {heart.method}" + ", edited by hand" * heart.edited,
        *(flag.message for flag in heart.flags),
    ]
    return captioned(views, lines, outlines)


def refuse_existing_heart(folder: Path, *inputs: Path, overwrite: bool) -> None:
    refuse_existing([folder / name for name in HEART_FILES], overwrite=overwrite, inputs=inputs)


def save_heart(heart: Heart, folder: str | Path, *, overwrite: bool = False, progress: Progress = no_progress) -> None:
    """Write the mask, surface, tissue classes, attenuation map, overlay and `result.json`, all or none."""
    refuse_existing_heart(Path(folder), overwrite=overwrite)
    with staged_folder(Path(folder), overwrite=overwrite) as scratch:
        images = {HEART_MASK_FILE: heart.mask, "tissues.nii.gz": heart.tissues, "mu.nii.gz": heart.mu}
        for done, (name, image) in enumerate(images.items()):
            progress(done / len(images), f"Writing {name}")
            write_image(image, scratch / name)
        write_surface(heart.surface, scratch / "heart.vtp")
        heart_overlay(heart).save(scratch / OVERLAY_FILE)
        write_result(scratch, heart_document(heart))
