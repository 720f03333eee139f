"""An ordered series as voxels, with their unit, source and timing."""

from dataclasses import replace

import numpy as np

from petseg.base import units
from petseg.base.errors import InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.reading_options import ReadingOptions
from petseg.base.source import Source
from petseg.base.volume import Frames, Volume
from petseg.dicom.decay import decay_correction
from petseg.dicom.pixels import read_pixels
from petseg.dicom.plane import acquisition_start, duration_s
from petseg.dicom.series import is_emission
from petseg.dicom.source import header_source, uptake_time_min, with_user_facts
from petseg.dicom.stack import Stack
from petseg.dicom.stored_units import stored_unit
from petseg.dicom.suv import NORMALISED, Scaling, implausible_suv, pet_scaling


def read_scan(whole: Stack, part: Stack, options: ReadingOptions, progress: Progress = no_progress) -> Frames:
    """Read `part`, which is all or one frame of `whole`."""
    scaling = scan_scaling(whole, part, stated_unit(stored_unit(whole.first), options), options)
    voxels, source = read_pixels(part, scaling.factors, progress), scan_source(whole, options)
    start_s, length_s = _frame_times(whole) if part is whole else (None, None)
    return Frames(
        voxels,
        part.grid,
        scaling.unit,
        source,
        whole.flags + scaling.flags + implausible_suv(Volume(voxels[-1], part.grid, scaling.unit, source)),
        start_s,
        length_s,
        {"START": True, "ADMIN": True, "NONE": scaling.unit in NORMALISED}.get(decay_correction(whole.first)),
    )


def scan_scaling(whole: Stack, part: Stack, unit: str, options: ReadingOptions) -> Scaling:
    if not is_emission(whole.first):
        return Scaling(np.ones(len(part.planes)), unit)
    return pet_scaling(part.planes, whole.planes, unit, header_source(whole.first), options)


def scan_source(stack: Stack, options: ReadingOptions) -> Source:
    source = with_user_facts(header_source(stack.first), options)
    return (
        replace(source, uptake_time_min=uptake_time_min(stack.planes, options)) if is_emission(stack.first) else source
    )


def stated_unit(own_unit: str, options: ReadingOptions) -> str:
    """Return the image's own unit or, if it has none, the user's."""
    if options.unit and own_unit not in (units.UNKNOWN, options.unit):
        raise InputError(f"The image states that it is in {own_unit}, so it cannot be read as {options.unit}.")
    return options.unit or own_unit


def _frame_times(stack: Stack) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return each frame's start after the first, and its duration. The phases of a gated scan have neither."""
    planes = [frame[0] for frame in stack.frames]
    if "GATED" in stack.first.text("SeriesType") or None in (lengths := [duration_s(plane) for plane in planes]):
        return None, None
    length_s, starts = np.array(lengths, float), [start for plane in planes if (start := acquisition_start(plane))]
    if len(set(starts)) == len(planes):
        return np.array([(start - starts[0]).total_seconds() for start in starts]), length_s
    # Some scanners stamp every frame alike. Their reference time is the frame's start, or else near its middle.
    reference_s = np.array([plane.number("FrameReferenceTime") for plane in planes], float) / 1000
    if not (np.diff(reference_s) > 0).all():
        return None, None
    start_s = min(reference_s, reference_s - length_s / 2, key=lambda s: np.abs(np.diff(s) - length_s[:-1]).sum())
    return start_s - start_s[0], length_s
