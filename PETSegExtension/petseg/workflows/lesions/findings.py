"""Joining a scan's lesions and reference regions into its findings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from petseg.base.block import Block, any_overlap, joined
from petseg.base.box import Box, Point
from petseg.base.errors import Flag, InputError
from petseg.base.limits import refuse_past
from petseg.base.progress import Progress, no_progress, tracked
from petseg.base.volume import Volume
from petseg.lesion.findings import MAX_LESIONS, UNREVIEWED, Findings, ImageFile
from petseg.lesion.merging import is_same_lesion, merge_lesions, remeasured, without_counted
from petseg.lesion.regions import holds
from petseg.lesion.request import LesionRequest
from petseg.lesion.result import NO_LESION, OVERLAP, Lesion
from petseg.workflows.lesions.references import measure_references
from petseg.workflows.lesions.segmenting import segment_parts
from petseg.workflows.lesions.undecided import with_undecided_flag
from petseg.workflows.organs.naming import name_by_place, name_organs
from petseg.workflows.organs.uncounted import accounting_level, uncounted_uptake

_SLIVER = 0.2  # Two clicks on one lesion give contours that differ by less than this share, along their rims.


def segment_scan(
    volume: Volume,
    requests: Sequence[LesionRequest | Box],
    references: Mapping[str, ArrayLike] | None = None,
    *,
    image: ImageFile | None = None,
    progress: Progress = no_progress,
) -> Findings:
    """Segment all the lesions of one scan, and measure its totals and reference regions.

    A voxel that two lesions claim stays with the earlier. With `auto`, two marks on one lesion make one lesion, and an
    accepted candidate may make several.

    Parameters
    ----------
    volume
        The PET scan.
    requests
        One for each lesion. A plain box is segmented by `auto`. An empty list records a scan with no lesion.
    references
        The centres of the "liver" and "blood_pool" regions, in LPS millimetres. A response needs one of them.
    image
        Where the scan was read from, so that `petseg compare` and the panel can open it beside the saved result.
    progress
        Called now and then with the fraction that is done and the name of the step.

    Returns
    -------
    The findings, for `save_findings` and `assess_response`.

    Raises
    ------
    InputError
        If a mark lies outside the scan, or a reference region leaves the scan or overlaps a lesion.
    """
    asked = [LesionRequest(each) if isinstance(each, Box) else each for each in requests]
    lesions = [lesion for parts in segment_each(volume, asked, progress) for lesion in parts]
    return gather_findings(volume, joined_repeats(volume, lesions), references, image=image)


def segment_each(volume: Volume, requests: Sequence[LesionRequest], progress: Progress) -> list[list[Lesion]]:
    """Return the lesions of each request. A refusal says which one it is about."""
    refuse_past(MAX_LESIONS, len(requests), "The scan", "boxes")
    lesions = []
    for number, request in enumerate(tracked(requests, progress, "Segmenting"), 1):
        try:
            lesions.append(segment_parts(volume, request))
        except InputError as error:
            if len(requests) == 1:
                raise
            raise error.after(f"{'Box' if request.box else 'Point'} {number}:") from error
    return lesions


def joined_repeats(volume: Volume, lesions: Sequence[Lesion]) -> list[Lesion]:
    """Let the first mark on each lesion take in what later marks on it add. The later ones then count nothing."""
    joined = list(lesions)
    for later in reversed(range(len(joined))):
        first = next((number for number in range(later) if is_same_lesion(joined[number], joined[later])), None)
        if first is not None and _rest(joined[later].contour, [joined[first]]).voxels.any():
            joined[first] = merge_lesions(volume, [joined[first], joined[later]])
    return joined


def gather_findings(
    volume: Volume,
    lesions: Sequence[Lesion],
    references: Mapping[str, ArrayLike] | None = None,
    *,
    image: ImageFile | None = None,
    level: float | None = None,
    flags: Sequence[Flag] = (),
    dismissed: Sequence[Point] = (),
) -> Findings:
    """Return the findings that the lesions make up. There need be no lesion.

    A voxel that two lesions claim stays with the earlier, and the later is measured without it. Imported
    contours are all measured whole. `references` gives the centre of the "liver" and the "blood_pool" region, in LPS
    millimetres. The uptake that is left uncounted is summed from `level`, if the candidates were found at one.
    `dismissed` holds a point on each candidate that the reader has judged not to be disease.
    """
    refuse_past(MAX_LESIONS, len(lesions), "The scan", "lesions")
    kept: list[Lesion] = []
    answers, given = [], {each.request.name for each in lesions}
    for lesion in lesions:
        answer = without_counted(lesion, [each.contour for each in lesions])
        if not lesion.imported:
            answer = _without(volume, answer, [each for each in kept if not each.imported])
        if answer.found:
            names = [each.request.name for each in kept]
            name = answer.request.name or name_by_place(volume, answer.contour, names, given)
            answer = replace(answer, request=replace(answer.request, name=name))
            kept.append(answer)
        answers.append(answer)
    tumours = [each for each in kept if each.is_tumour]  # An imported body outline would hold all uptake.
    measured, doubts = measure_references(volume, references or {}, tumours)
    if UNREVIEWED in flags:  # These say why a normal organ may be among the lesions.
        flags = (*flags, *name_organs(volume).flags)
    flags = (*flags, *volume.flags, *doubts, *([] if kept else [NO_LESION]), *left_out_of_totals(kept))
    level = level or accounting_level(volume, kept, measured)
    uncounted = uncounted_uptake(volume, tumours, level) if level else None
    findings = Findings(volume.grid, volume.unit, volume.source, tuple(answers), measured, flags, image)
    return with_undecided_flag(volume, _counted_once(volume, replace(findings, uncounted=uncounted)), dismissed)


def left_out_of_totals(lesions: Sequence[Lesion]) -> tuple[Flag, ...]:
    others = ", ".join(each.request.name for each in lesions if not each.is_tumour)
    return (Flag("not_in_totals", f"Totals leave out what is not a tumour: {others}.", ("--type",)),) if others else ()


def _counted_once(volume: Volume, findings: Findings) -> Findings:
    if not any_overlap(regions := [each.metabolic for each in findings.tumours if each.metabolic.voxels.any()]):
        return findings
    union = joined(regions)
    tlg = float(volume.voxels[union.window][union.voxels].sum(dtype=float)) * volume.grid.voxel_ml
    return replace(findings, shared_totals=replace(findings.totals, mtv_ml=union.volume_ml, tlg=tlg))


def _rest(region: Block, owners: Sequence[Lesion]) -> Block:
    return region.like(region.voxels & ~np.any([owner.contour.on(region.window) for owner in owners], axis=0))


def _without(volume: Volume, lesion: Lesion, earlier: Sequence[Lesion]) -> Lesion:
    owners = [each for each in earlier if each.contour.overlaps(lesion.contour)]
    if not owners:
        return lesion
    contour, metabolic = _rest(lesion.contour, owners), _rest(lesion.metabolic, owners)
    points = lesion.request.points
    repeated = points and not lesion.edited and not any(holds(contour, point) for point in points)
    if repeated and contour.volume_ml < _SLIVER * lesion.volume_ml:
        contour = metabolic = contour.like(np.zeros_like(contour.voxels))
    rest = remeasured(volume, lesion, contour, metabolic)
    names = " and ".join(owner.request.name for owner in owners)
    part = f"{lesion.volume_ml - rest.volume_ml:.3g} ml of this lesion" if rest.found else "This lesion"
    shared = Flag(OVERLAP, f"{part} counts under {names} instead.")
    return replace(rest, flags=(*rest.flags, shared) if rest.found else (shared,))


def renamed(findings: Findings, names: Sequence[str]) -> Findings:
    """Give the lesions the user's names, if any. Any other number of names than of lesions could misplace one."""
    if not names:
        return findings
    if len(names) != len(findings.lesions):
        raise InputError(
            f"The number of names, {len(names)}, is not that of the lesions found, {len(findings.lesions)}."
        )
    name_of = dict(zip(findings.lesions, (" ".join(name.split()) for name in names), strict=True))
    if not all(name_of.values()):
        raise InputError("A lesion's name cannot be empty.")
    answers = (
        replace(each, request=replace(each.request, name=name_of[each])) if each.found else each
        for each in findings.answers
    )
    uncounted = findings.uncounted and findings.uncounted.renamed(
        {old.request.name: new for old, new in name_of.items()}
    )
    return replace(findings, answers=tuple(answers), uncounted=uncounted)
