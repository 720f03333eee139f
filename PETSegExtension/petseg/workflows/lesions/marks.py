"""From an image file and the places that a user marked, to a result folder."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from petseg.base.box import Box, Point
from petseg.base.errors import Flag, InputError
from petseg.base.limits import refuse_past
from petseg.base.progress import Progress, no_progress
from petseg.base.volume import Volume
from petseg.files.markups import read_markups
from petseg.files.output import refuse_existing
from petseg.lesion.findings import MAX_LESIONS, UNREVIEWED, Findings, ImageFile
from petseg.lesion.merging import merge_lesions, without_counted
from petseg.lesion.patch import CONTEXT_MM
from petseg.lesion.regions import holds
from petseg.lesion.request import LesionRequest
from petseg.lesion.result import Lesion
from petseg.lesion.settings import Settings
from petseg.workflows.lesions.candidate_list import accepted_requests
from petseg.workflows.lesions.corrections import with_left_out, with_point
from petseg.workflows.lesions.findings import gather_findings, joined_repeats, renamed, segment_each
from petseg.workflows.lesions.folder import FINDINGS_FILES, save_findings
from petseg.workflows.lesions.regrouping import split_lesion
from petseg.workflows.lesions.segmenting import segment_parts, segment_request
from petseg.workflows.lesions.undecided import as_unread, with_rest_normal
from petseg.workflows.organs.references import completed_references
from petseg.workflows.scans.reading import read_identity, read_volume


@dataclass(frozen=True)
class Marks:
    """All that was marked on one scan. Each correction goes to the lesions that it concerns."""

    places: Sequence[Box | Point] = ()
    names: Sequence[str] = ()
    """Of the first of the places."""
    markups: Sequence[Path] = ()
    candidates: Path | None = None
    accepted: Collection[int] | None = None
    """The numbers of the candidates that are lesions, or None for all that are not named as normal."""
    preset: str | None = None
    """Its least volume applies when all candidates are accepted."""
    excluded: Sequence[Box] = ()
    not_this: Sequence[Point] = ()
    this_too: Sequence[Point] = ()
    """Each adds to the nearest lesion."""
    splits: Sequence[Sequence[Point]] = ()
    merges: Sequence[Sequence[Point]] = ()
    add_left_out: bool = False
    confirmed: bool = False
    """Whether clicks at background level count."""
    references: Mapping[str, Point] = field(default_factory=dict)
    place_references: bool = False
    """Whether the reference regions that are not given are placed automatically."""
    references_only: bool = False
    """Whether the lack of marks says nothing about disease."""
    rest_normal: bool = False
    """Whether the reader has judged all other uptake not to be disease."""
    lesion_names: Sequence[str] = ()
    """One for each lesion that is found, in the order of their labels."""


def segment_file(
    image: Path,
    marks: Marks,
    settings: Settings,
    out: Path,
    *,
    reading: dict[str, Any],
    overwrite: bool,
    identify: bool = False,
    ct: Path | None = None,
    compare_methods: bool = False,
    progress: Progress = no_progress,
) -> Findings:
    refuse_existing([out / name for name in FINDINGS_FILES], overwrite=overwrite, inputs=[image])
    volume = read_volume(image, progress=progress, **reading)
    identity = read_identity(image, volume.source) if identify else None
    requests, level = _requests(volume, marks, settings)
    lesions = _marked_lesions(volume, requests, marks, progress)
    references, flags = marks.references, tuple[Flag, ...]()
    if marks.place_references:
        references, flags = completed_references(volume, lesions, references, image, ct)
    if marks.candidates and marks.accepted is None:
        flags = (UNREVIEWED, *flags)
    findings = gather_findings(
        volume, lesions, references, image=ImageFile.at(image, reading), level=level, flags=flags
    )
    if marks.rest_normal:
        findings = with_rest_normal(findings)
    findings = renamed(as_unread(findings) if marks.references_only else findings, marks.lesion_names)
    save_findings(
        volume,
        findings,
        out,
        overwrite=overwrite,
        identity=identity,
        ct=ct,
        compare_methods=compare_methods,
        progress=progress,
    )
    return findings


def _marked_lesions(
    volume: Volume, requests: Sequence[LesionRequest], marks: Marks, progress: Progress
) -> list[Lesion]:
    """Segment every mark, and then apply the corrections, which need to know where the lesions lie."""
    lesions = _with_not_this(volume, requests, marks.not_this, progress)
    for region in marks.excluded:
        if not any(_may_meet(region, each.box) for each in lesions):
            raise InputError("An excluded region lies outside every box.")
    for point in marks.this_too:
        if not lesions:
            raise InputError("A “this too” point needs a lesion to add to.")
        number = _nearest(lesions, point)
        lesions[number] = _added_to(volume, lesions[number], with_point(volume, lesions[number], point))
    if marks.add_left_out:
        for number, lesion in enumerate(lesions):
            if (open_spots := without_counted(lesion, [each.contour for each in lesions])).left_out:
                lesions[number] = _added_to(volume, lesion, with_left_out(volume, open_spots))
    lesions = joined_repeats(volume, lesions)
    for points in marks.merges:
        numbers = sorted({_holder(lesions, point) for point in points})
        if len(numbers) < 2:
            raise InputError("The points of a merge lie on one lesion already.")
        lesions[numbers[0]] = merge_lesions(volume, [lesions[number] for number in numbers])
        lesions = [each for number, each in enumerate(lesions) if number not in numbers[1:]]
    for points in marks.splits:
        framing = [number for number, each in enumerate(lesions) if all(map(each.box.contains, points))]
        if not framing:
            raise InputError("Both points of a split must lie in one box.")
        number = max(framing, key=lambda each: sum(holds(lesions[each].contour, point) for point in points))
        lesions[number : number + 1] = split_lesion(volume, lesions[number], points)
    return lesions


def _requests(volume: Volume, marks: Marks, settings: Settings) -> tuple[list[LesionRequest], float | None]:
    """Return a request for each mark and accepted candidate, and the level of the candidates' list."""
    named = list(zip(chain(marks.names, repeat("")), marks.places, strict=False))
    named += [mark for path in marks.markups for mark in read_markups(path)]
    refuse_past(MAX_LESIONS, len(named), "The scan", "marks")
    requests = [
        LesionRequest(place, settings, name)
        if isinstance(place, Box)
        else LesionRequest(None, settings, name, seed=place)
        for name, place in named
    ]
    level = None
    if marks.candidates:
        accepted, level = accepted_requests(volume, marks.candidates, marks.accepted, settings, marks.preset)
        requests += accepted
    return [replace(each, excluded=tuple(marks.excluded), confirmed=marks.confirmed) for each in requests], level


def _with_not_this(
    volume: Volume, requests: Sequence[LesionRequest], points: Sequence[Point], progress: Progress
) -> list[Lesion]:
    """Return the requests' lesions, each corrected by the points that lie in or near its box."""
    lesions, unused = [], set(points)
    for request, parts in zip(requests, segment_each(volume, requests, progress), strict=True):
        near = tuple(point for point in points if any(each.box.grown(CONTEXT_MM).contains(point) for each in parts))
        lesions += segment_parts(volume, replace(request, not_this=near)) if near else parts
        unused -= set(near)
    if unused:
        raise InputError(f"A “not this” point must lie in a box or within {CONTEXT_MM:g} mm of one.")
    return lesions


def _added_to(volume: Volume, lesion: Lesion, request: LesionRequest) -> Lesion:
    """A part of a candidate holds more than its request repeats, and must not lose that."""
    larger = segment_request(volume, request)
    return merge_lesions(volume, [larger, lesion]) if lesion.regrouped else larger


def _nearest(lesions: Sequence[Lesion], point: Point) -> int:
    places = [each.contour.points_lps() if each.found else np.array([each.box.center]) for each in lesions]
    return int(np.argmin([np.linalg.norm(each - point, axis=1).min() for each in places]))


def _holder(lesions: Sequence[Lesion], point: Point) -> int:
    for number, lesion in enumerate(lesions):
        if holds(lesion.contour, point):
            return number
    raise InputError("Each point of a merge must lie in a lesion's contour.")


def _may_meet(first: Box, second: Box) -> bool:
    fractions = first.fractions(second.corners())
    return bool((fractions.min(axis=0) < 0.5).all() and (fractions.max(axis=0) > -0.5).all())
