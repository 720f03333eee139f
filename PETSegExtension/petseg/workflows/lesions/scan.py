"""The scan that stored findings were made on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from petseg.base.errors import Flag, InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.volume import Volume
from petseg.lesion.findings import Findings, ImageFile
from petseg.lesion.merging import remeasured
from petseg.measures.peak import TRUE_SPHERE
from petseg.measures.reference import measure_reference
from petseg.workflows.scans.reading import read_again


def read_scan_of(findings: Findings, path: str | Path | None = None, progress: Progress = no_progress) -> Volume:
    """Read the scan that stored findings were made on, from where it was then or from `path`."""
    image = findings.image or (ImageFile.at(path) if path else None)
    if image is None:
        raise InputError("The result does not say where its scan is.")
    # Slicer reverses the slices of a left-handed file as it loads it, so its results may lie in that order.
    volume = read_again(path or image.path, image.reading, progress).ordered_as(findings.grid)
    check_scan_of(findings, volume)
    return volume


def check_scan_of(findings: Findings, volume: Volume, *, same_scale: bool = False) -> None:
    """Refuse a volume that is not the scan that the findings were made on, or that is on another scale.

    Only a result of 0.2.0 may differ in scale from its DICOM series, whose SUV may have been corrected since.
    Another weight or dose is no such correction, and `same_scale` allows none.
    """
    series = [findings.source.series_uid, volume.source.series_uid]
    if len(set(series) - {""}) > 1 or not volume.grid.matches(findings.grid):
        raise InputError("The image is not the scan that this result was made on.")
    ratios, tolerance = _ratios(findings, volume)
    then, now = ([each.weight_kg or 0, each.dose_mbq or 0] for each in (findings.source, volume.source))
    may_be_rescaled = not same_scale and all(series) and has_old_peaks(findings) and np.allclose(then, now)
    if not np.allclose(ratios, ratios[0] if may_be_rescaled else 1, rtol=tolerance):
        raise InputError("The image's values are not those that this result was measured on.")


def on_scale_of(findings: Findings, volume: Volume) -> Findings:
    """Return the findings, with the lesions measured again if their scan's SUV has been corrected since."""
    check_scan_of(findings, volume)
    ratios, tolerance = _ratios(findings, volume)
    if np.isclose(ratios[0], 1, rtol=tolerance):
        return findings
    change = (
        f"is {ratios[0]:.3g} times what PETSeg 0.2.0 gave" if volume.unit == findings.unit else "has been withdrawn"
    )
    message = (
        f"The scan's SUV {change}, so the stored contours were measured again. Draw anew any that rests on a fixed SUV."
    )
    unit, source = volume.unit, replace(volume.source, tracer=findings.source.tracer)
    answers = (replace(each, unit=unit, source=source) for each in findings.answers)
    answers = (remeasured(volume, each, each.contour, each.metabolic) if each.found else each for each in answers)
    flags = dict.fromkeys((Flag("suv_corrected", message), *volume.flags, *findings.flags))
    return replace(findings, unit=unit, source=source, answers=tuple(answers), flags=tuple(flags))


def has_old_peaks(findings: Findings) -> bool:
    """Tell whether the findings were stored by 0.2.0, which measured peaks in another way."""
    measured = [*(each.uptake for each in findings.lesions), *findings.references.values()]
    return any(each.peak_definition != TRUE_SPHERE for each in measured if each)


def _ratios(findings: Findings, volume: Volume) -> tuple[list[float], float]:
    """Return the scan's figures over the stored ones, and how far rounding can move them."""
    maxima = [
        (float(np.nanmax(volume.voxels[each.contour.window][each.contour.voxels])), each.uptake.max)
        for each in findings.lesions
        if each.uptake and each.uptake.max
    ]
    if maxima:
        return [now / then for now, then in maxima], 1e-3
    # With no lesion, only the regions tell. One may gain a voxel where a header has rounded the scan's position.
    regions = findings.references.items()
    return [measure_reference(volume, kind, each.center_lps).mean / each.mean for kind, each in regions] or [1], 0.05


def scan_if_at_hand(findings: Findings, path: Path | None = None, progress: Progress = no_progress) -> Volume | None:
    """Return the scan of stored findings, or None if it is no longer where it was and no `path` is given."""
    at_hand = path or (findings.image and Path(findings.image.path).exists())
    return read_scan_of(findings, path, progress) if at_hand else None
