"""Joining a scan's lesions and reference regions into one read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from petseg.base.block import Block
from petseg.base.box import Box
from petseg.base.errors import Flag, InputError
from petseg.base.limits import refuse_past
from petseg.base.progress import Progress, no_progress, tracked
from petseg.base.volume import Volume
from petseg.lesion.findings import MAX_LESIONS, Findings, ImageFile
from petseg.lesion.request import LesionRequest
from petseg.lesion.result import NO_LESION, Lesion
from petseg.measures.reference import LABELS, measure_reference, reference_flags, reference_region
from petseg.workflows.lesion import remeasured, segment_request

_SLIVER = 0.2  # Two clicks on one lesion give contours that differ by less than this share, along their rims.


def segment_scan(
    volume: Volume,
    requests: Sequence[LesionRequest | Box],
    references: Mapping[str, ArrayLike] | None = None,
    *,
    image: ImageFile | None = None,
    progress: Progress = no_progress,
) -> Findings:
    """Segment every box or request, and join the results as `gather_findings` does."""
    refuse_past(MAX_LESIONS, len(requests), "The scan", "boxes")
    lesions = []
    for number, request in enumerate(tracked(requests, progress, "Segmenting"), 1):
        try:
            lesions.append(segment_request(volume, LesionRequest(request) if isinstance(request, Box) else request))
        except InputError as error:
            if len(requests) == 1:
                raise
            raise InputError(f"Box {number}: {error}") from error
    return gather_findings(volume, lesions, references, image=image)


def gather_findings(
    volume: Volume,
    lesions: Sequence[Lesion],
    references: Mapping[str, ArrayLike] | None = None,
    *,
    image: ImageFile | None = None,
) -> Findings:
    """Return the read that the lesions make up. A read with no lesion is valid.

    A voxel that two lesions claim stays with the earlier, and the later is measured without it. `references` gives
    the centre of the "liver" and the "blood_pool" region, in LPS millimetres.
    """
    refuse_past(MAX_LESIONS, len(lesions), "The scan", "lesions")
    kept: list[Lesion] = []
    answers = []
    for lesion in lesions:
        answer = _without(volume, lesion, kept)
        if answer.found:
            answer = replace(
                answer, request=replace(answer.request, name=answer.request.name or f"Lesion {len(kept) + 1}")
            )
            kept.append(answer)
        answers.append(answer)
    measured = {kind: measure_reference(volume, kind, center) for kind, center in (references or {}).items()}
    for kind, reference in measured.items():
        if clashes := _overlapping(reference_region(volume.grid, kind, reference.center_lps), kept):
            raise InputError(
                f"The {LABELS[kind]} region overlaps {clashes[0].request.name}; move it to healthy tissue."
            )
    doubts = (flag for reference in measured.values() for flag in reference_flags(reference, volume.unit))
    flags = (*volume.flags, *doubts, *([] if kept else [NO_LESION]))
    return Findings(volume.grid, volume.unit, volume.source, tuple(answers), measured, flags, image)


def _overlapping(region: Block, lesions: Sequence[Lesion]) -> list[Lesion]:
    return [lesion for lesion in lesions if lesion.contour.overlaps(region)]


def _without(volume: Volume, lesion: Lesion, earlier: Sequence[Lesion]) -> Lesion:
    owners = _overlapping(lesion.contour, earlier)
    if not owners:
        return lesion
    contour, metabolic = (
        region.like(region.voxels & ~np.any([owner.contour.on(region.window) for owner in owners], axis=0))
        for region in (lesion.contour, lesion.metabolic)
    )
    if lesion.request.seed and not lesion.edited and contour.volume_ml < _SLIVER * lesion.volume_ml:
        contour = metabolic = contour.like(np.zeros_like(contour.voxels))
    rest = remeasured(volume, lesion, contour, metabolic)
    names = " and ".join(owner.request.name for owner in owners)
    part = f"{lesion.volume_ml - rest.volume_ml:.3g} ml of this lesion" if rest.found else "This lesion"
    shared = Flag("overlap", f"{part} counts under {names} instead.")
    return replace(rest, flags=(*rest.flags, shared) if rest.found else (shared,))
