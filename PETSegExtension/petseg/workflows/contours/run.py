"""From an image file and a user's contours to a result folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from petseg.base import units
from petseg.base.block import Block
from petseg.base.box import Point
from petseg.base.errors import Flag, InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.volume import Volume
from petseg.files.output import refuse_existing
from petseg.lesion.findings import Findings, ImageFile
from petseg.workflows.contours.curves import frames_round, region_curves
from petseg.workflows.contours.measuring import imported_lesions
from petseg.workflows.contours.placing import Transform, contours_on
from petseg.workflows.contours.reading import input_files
from petseg.workflows.lesions.findings import gather_findings
from petseg.workflows.lesions.folder import FINDINGS_FILES, save_findings
from petseg.workflows.lesions.undecided import with_rest_normal
from petseg.workflows.organs.references import completed_references
from petseg.workflows.scans.reading import read_identity, read_volume


def measure_file(
    image: Path,
    masks: Sequence[Path],
    out: Path,
    *,
    references: Mapping[str, Point],
    reading: dict[str, Any],
    timing: Mapping[str, Any],
    overwrite: bool,
    place_references: bool = False,
    rest_normal: bool = False,
    identify: bool = False,
    ct: Path | None = None,
    progress: Progress = no_progress,
    **choices: Any,
) -> Findings:
    """Measure and save. A dynamic scan gives curves as well, and its figures are those of its last frame.

    `reading` is for `read_volume`, `timing` for `read_dynamic`, and `choices` are for `imported_lesions`.
    """
    refuse_existing([out / name for name in FINDINGS_FILES], overwrite=overwrite, inputs=input_files([image, *masks]))
    frames = None
    try:
        volume = read_volume(image, progress=progress, **reading)
    except InputError as error:
        if "--frame" not in error.options or "frame" in reading:
            raise
        first = read_volume(image, progress=progress, frame=1, **reading)
        regions = _regions(first, masks, choices.get("rois", ()), choices.get("transform"))
        frames = frames_round(image, regions, reading, progress=progress, **timing)
        reading = reading | {"frame": len(frames.voxels)}
        if first.unit == units.UNKNOWN != frames.unit:  # A sidecar gave it.
            reading["unit"] = frames.unit
        volume = read_volume(image, progress=progress, **reading)
    if frames is None and any(timing.values()):
        raise InputError("Frame times are for the curves of a dynamic scan, but only one frame is measured.")
    lesions, flags = imported_lesions(volume, masks, progress=progress, **choices)
    if place_references:
        references, on_placing = completed_references(volume, lesions, references, image, ct)
        flags += on_placing
    findings = gather_findings(volume, lesions, references, image=ImageFile.at(image, reading), flags=flags)
    findings, curves = with_rest_normal(findings) if rest_normal else findings, None
    if frames:
        curves = region_curves(frames, [(each.request.name, each.contour) for each in findings.lesions])
        message = (
            f"The figures are those of the last of {len(frames.voxels)} frames. curves.csv has every frame's means."
        )
        findings = replace(findings, flags=(*findings.flags, Flag("last_frame", message, ("--frame",))))
    identity = read_identity(image, volume.source) if identify else None
    more_files = curves.write if curves else None
    save_findings(
        volume, findings, out, overwrite=overwrite, identity=identity, ct=ct, more_files=more_files, progress=progress
    )
    return findings


def _regions(scan: Volume, masks: Sequence[Path], rois: Sequence[str], transform: Transform | None) -> list[Block]:
    if not (on_scan := [each.mask for each in contours_on(scan, masks, rois, transform) if each.mask.voxels.any()]):
        raise InputError(f"No region lies on the scan, which spans {scan.grid.span_text()}.")
    return on_scan
