"""Measuring the reference regions of a scan, judging where they were put, and scoring lesions against them."""

from collections.abc import Iterable, Mapping, Sequence

from numpy.typing import ArrayLike

from petseg.base.errors import Flag, InputError
from petseg.base.volume import Volume
from petseg.lesion.findings import Findings
from petseg.lesion.result import Lesion
from petseg.measures.lugano import deauville
from petseg.measures.reference import BLOOD_POOL, LABELS, LIVER, ReferenceUptake, measure_reference, reference_region
from petseg.measures.reference_doubts import IMPLAUSIBLE_REFERENCE, reference_flags
from petseg.measures.tracer import may_be_fdg, tracer_in

HOTTER_UPTAKE = "hotter_uptake"
UNREAD = Flag("unread", "Only the reference regions were measured; nobody has looked for lesions.", ("--no-lesion",))


def measure_references(
    volume: Volume, centers_lps: Mapping[str, ArrayLike], lesions: Sequence[Lesion]
) -> tuple[dict[str, ReferenceUptake], tuple[Flag, ...]]:
    """Return each region's uptake by its kind, and any doubt about its place. A region on a lesion is refused."""
    measured = {kind: measure_reference(volume, kind, center) for kind, center in centers_lps.items()}
    for kind, reference in measured.items():
        region = reference_region(volume.grid, kind, reference.center_lps)
        for lesion in lesions:
            if lesion.contour.overlaps(region):
                raise InputError(
                    f"The {LABELS[kind]} region overlaps {lesion.request.name}; move it to healthy tissue."
                )
    return measured, reference_flags(volume, measured)


def references_in_doubt(findings: Findings) -> bool:
    """Tell whether a reference region has been flagged as having missed its organ."""
    return any(flag.code == IMPLAUSIBLE_REFERENCE for flag in findings.flags)


def suggest_deauville(findings: Findings) -> tuple[int | None, str]:
    """Suggest the Deauville score of one FDG scan, for the reader to confirm.

    Parameters
    ----------
    findings
        The scan's lesions, with a liver region and, to tell 2 from 3, a blood-pool region. A scan that names no tracer
        is taken to be FDG.

    Returns
    -------
    The score from 1 to 5 and a sentence that gives its reason. The score is None, and the sentence says why, for
    another tracer, where a region is missing or has been flagged as implausible, and while uptake that is neither
    counted nor named would raise it. `with_rest_normal` says that such uptake is not disease.
    """
    if not may_be_fdg(findings.source):
        return None, f"The scale is for FDG, and the tracer is {tracer_in(findings.source)}."
    if UNREAD in findings.flags:
        return None, UNREAD.message
    if references_in_doubt(findings):
        return None, "A reference region seems to have missed its organ."
    if LIVER not in findings.references:
        return None, "A score needs the liver region."
    score, reason = deauville_of(findings, hottest(findings, "max"))
    if undecided := undecided_uptake(findings):
        return None, f"{undecided} Without it the score would be {score or '2 or 3'}."
    return score, reason if tracer_in(findings.source) else f"{reason} The tracer is taken to be FDG."


def hottest(findings: Findings, figure: str, more: Iterable[object] = ()) -> float | None:
    """Return the highest "max" or "peak" of the tumours and of `more`, such as uptake that has no contour."""
    measured = [*(lesion.uptake for lesion in findings.tumours), *more]
    return max((getattr(each, figure) for each in measured), default=None)


def undecided_uptake(findings: Findings) -> str:
    """Return the sentence about uptake that would raise the score if it were counted, or "" if there is none."""
    return next((flag.message for flag in findings.flags if flag.code == HOTTER_UPTAKE), "")


def has_deauville_scale(findings: Findings) -> bool:
    """Tell whether a scan has a liver region and may be of FDG."""
    return LIVER in findings.references and may_be_fdg(findings.source)


def deauville_lines(findings: Findings) -> list[str]:
    """Return the sentence with one scan's score, or nothing for another tracer or a scan with no liver region."""
    return [deauville_sentence(*suggest_deauville(findings))] if has_deauville_scale(findings) else []


def deauville_of(findings: Findings, lesion_max: float | None, *, new_lesion: bool = False) -> tuple[int | None, str]:
    """Score a maximum against the findings' reference regions."""
    blood, liver = (each.max if each else None for each in map(findings.references.get, (BLOOD_POOL, LIVER)))
    return deauville(lesion_max, blood, liver, new_lesion=new_lesion)


def deauville_sentence(score: int | None, reason: str) -> str:
    """Return a suggested score as reports, panels and the command line word it."""
    return f"Suggested Deauville score: {'none' if score is None else f'{score}, for the reader to confirm'}. {reason}"
