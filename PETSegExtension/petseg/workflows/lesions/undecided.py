"""Uptake that nobody has decided on, and that would raise a scan's Deauville score."""

from collections.abc import Sequence
from dataclasses import replace

from petseg.base.box import Point
from petseg.base.errors import Flag
from petseg.base.volume import Volume
from petseg.lesion.findings import Findings
from petseg.lesion.result import NO_LESION
from petseg.lesion.uncounted import Spot
from petseg.measures.lugano import HIGHEST_SCORE
from petseg.reports.columns import shown
from petseg.workflows.lesions.references import (
    HOTTER_UPTAKE,
    UNREAD,
    deauville_of,
    has_deauville_scale,
    hottest,
    undecided_uptake,
)
from petseg.workflows.organs.uncounted import accounting_level, hottest_undecided

_REST_NORMAL = Flag("rest_normal", "The reader has judged all uptake outside the lesions not to be disease.")


def with_undecided_flag(volume: Volume, findings: Findings, dismissed: Sequence[Point] = ()) -> Findings:
    """Flag the hottest undecided uptake if counting it would raise the score. `dismissed` are points on candidates.

    The findings keep no such points, so where those settle the matter, that is recorded as `rest_normal`.
    """
    if not has_deauville_scale(findings) or is_rest_normal(findings) or undecided_uptake(findings):
        return findings
    if (spot := _raising_spot(volume, findings, dismissed)) is None:
        return with_rest_normal(findings) if dismissed and _raising_spot(volume, findings, ()) else findings
    place = "; ".join(filter(None, (spot.place, f"{shown(spot.hottest_lps)} in LPS mm")))
    message = (
        f"Uptake with a maximum of {shown(spot.max)} ({place}) is neither counted nor named, and would raise the "
        "Deauville score: count it, or dismiss it as normal."
    )
    return replace(findings, flags=(*findings.flags, Flag(HOTTER_UPTAKE, message, ("--rest-normal",))))


def _raising_spot(volume: Volume, findings: Findings, dismissed: Sequence[Point]) -> Spot | None:
    top = hottest(findings, "max")
    if (score := deauville_of(findings, top)[0]) == HIGHEST_SCORE:
        return None
    # Candidates that were found at a high level leave out uptake that is still well above the liver.
    own_level = findings.uncounted.level if findings.uncounted else None
    level = min(filter(None, (own_level, accounting_level(volume, (), findings.references))))
    spot = hottest_undecided(volume, findings.tumours, level, dismissed)
    return spot if spot and spot.max > (top or 0) and deauville_of(findings, spot.max)[0] != score else None


def is_rest_normal(findings: Findings) -> bool:
    """Tell whether the reader has said that no uptake outside the lesions is disease."""
    return any(flag.code == _REST_NORMAL.code for flag in findings.flags)


def with_rest_normal(findings: Findings) -> Findings:
    """Record the reader's word that no uptake outside the lesions is disease, so that it withholds no Deauville score.

    Parameters
    ----------
    findings
        What `segment_scan`, `accept_all` or `measure_contours` returned.

    Returns
    -------
    The same findings, with the flag `rest_normal` and without `hotter_uptake`.
    """
    return _with_flag(findings, _REST_NORMAL, HOTTER_UPTAKE)


def as_unread(findings: Findings) -> Findings:
    """Mark findings that hold only reference regions, so that they never pass for a scan with no disease."""
    return _with_flag(findings, UNREAD, NO_LESION.code, HOTTER_UPTAKE)


def _with_flag(findings: Findings, flag: Flag, *replaced_codes: str) -> Findings:
    others = (each for each in findings.flags if each.code not in (flag.code, *replaced_codes))
    return replace(findings, flags=(*others, flag))
