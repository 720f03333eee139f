"""Response between two reads of one patient. docs/response.md gives the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from petseg.base import units
from petseg.base.errors import Flag, InputError
from petseg.base.volume import Volume
from petseg.lesion.findings import Findings
from petseg.measures import percist
from petseg.measures.comparability import Condition, comparability
from petseg.measures.lean import as_sul, sul_unit
from petseg.measures.percist import CMR, NOT_ASSESSABLE, PMD, PMR, SMD, ReadersWord
from petseg.measures.reference import BLOOD_POOL, LABELS, LIVER
from petseg.workflows.changes import Change, changes_between, hottest
from petseg.workflows.findings_folder import check_scan_of
from petseg.workflows.sites import Site, baseline_to_follow_up, measure_sites


@dataclass(frozen=True, eq=False)
class Response:
    baseline: Findings
    follow_up: Findings
    category: str
    """CMR, PMR, SMD, PMD or "not assessable". It is provisional while `questions` remain."""
    category_by_figures: str | None
    """What the figures alone give, even where a condition fails. None if there are none to go by."""
    reasons: list[str]
    questions: dict[str, str]
    """What the reader has yet to answer, by the field of `ReadersWord`."""
    word: ReadersWord
    changes: dict[str, Change]
    conditions: list[Condition]
    deauville: int | None
    """A suggestion, for the reader to confirm."""
    deauville_reason: str
    sites: list[Site]
    flags: tuple[Flag, ...]


def assess_response(
    baseline: Findings,
    follow_up: Findings,
    word: ReadersWord | None = None,
    *,
    baseline_scan: Volume | None = None,
    follow_up_scan: Volume | None = None,
    lps_to_lps: np.ndarray | None = None,
) -> Response:
    """Compare two reads by PERCIST 1.0.

    With the follow-up scan, the baseline's sites are measured on it. They are placed by `lps_to_lps`, a 4 × 4 matrix
    from baseline to follow-up coordinates, or else by aligning the two scans.
    """
    flags = _check_pair(baseline, follow_up)
    for findings, scan in ((baseline, baseline_scan), (follow_up, follow_up_scan)):
        if scan:
            check_scan_of(findings, scan)
    sites = []
    if follow_up_scan is None:
        flags.append(Flag("sites_not_measured", "The baseline's sites were not measured without the follow-up scan."))
    else:
        if lps_to_lps is None:
            lps_to_lps, flag = baseline_to_follow_up(baseline_scan, follow_up_scan)
            flags.append(flag)
        sites = [] if lps_to_lps is None else measure_sites(baseline, follow_up_scan, lps_to_lps)
    return _assessed(baseline, follow_up, word or ReadersWord(), sites, flags)


def answered(response: Response, **answers: bool | None) -> Response:
    """Return the response with more of the reader's answers, such as `new_lesion=False`."""
    word = replace(response.word, **answers)
    return _assessed(response.baseline, response.follow_up, word, response.sites, response.flags)


def _check_pair(baseline: Findings, follow_up: Findings) -> list[Flag]:
    before, after = baseline.source, follow_up.source
    if before.patient_id and after.patient_id and before.patient_id != after.patient_id:
        raise InputError("The two results are of different patients: their patient IDs differ.")
    if before.scan_date and after.scan_date and after.scan_date < before.scan_date:
        raise InputError("The follow-up was scanned before the baseline; give the earlier result first.")
    flags = []
    if not (before.patient_id and after.patient_id):
        flags.append(Flag("patient_unchecked", "A scan has no patient ID: make sure that both are of one patient."))
    if before.series_uid and before.series_uid == after.series_uid:
        flags.append(Flag("same_scan", "Both results were made on the same scan."))
    for name, findings in (("Baseline", baseline), ("Follow-up", follow_up)):
        flags += [Flag(flag.code, f"{name}: {flag.message}") for flag in findings.flags if flag.code != "no_lesion"]
        for lesion in findings.lesions:
            flags += [Flag(flag.code, f"{name}, {lesion.request.name}: {flag.message}") for flag in lesion.flags]
    return flags


def _assessed(
    baseline: Findings, follow_up: Findings, word: ReadersWord, sites: list[Site], flags: Sequence[Flag]
) -> Response:
    kind = next((each for each in LABELS if each in baseline.references and each in follow_up.references), None)
    means = (
        as_sul(each.references[kind].mean, each.unit, each.source) if kind else None for each in (baseline, follow_up)
    )
    conditions = comparability(baseline.source, follow_up.source, LABELS[kind or LIVER], *means)
    left = [] if follow_up.lesions or word.resolved else _sites_with_uptake(follow_up, sites)
    changes = changes_between(baseline, follow_up, left)
    by_figures, reasons, asked = _by_figures(baseline, follow_up, changes, sites, left, word)
    obstacles = _obstacles(baseline, follow_up, kind, conditions, sites)
    if word.new_lesion or word.other_progression:  # Progression that the reader sees needs no figure.
        category, reasons = PMD, [f"The reader saw {'a new lesion' if word.new_lesion else 'a lesion progress'}."]
        asked = []
    else:
        category, reasons = NOT_ASSESSABLE if obstacles or not by_figures else by_figures, obstacles + reasons
        asked = [] if category == PMD else ["new_lesion", *asked]
    questions = {name: percist.QUESTIONS[name] for name in asked if getattr(word, name) is None}
    score = (5, "The reader saw a new lesion.") if word.new_lesion else _deauville(follow_up, left)
    return Response(
        baseline,
        follow_up,
        category,
        by_figures,
        reasons,
        questions,
        word,
        changes,
        conditions,
        *score,
        sites,
        tuple(flags),
    )


def _sites_with_uptake(follow_up: Findings, sites: list[Site]) -> list[Site]:
    """Return the sites that healthy liver would not explain, or all that were measured if there is no reference."""
    reference = follow_up.references.get(LIVER) or follow_up.references.get(BLOOD_POOL)
    level = reference.mean + 2 * reference.sd if reference else -np.inf
    return [site for site in sites if site.peak is not None and site.peak > level]


def _by_figures(
    baseline: Findings,
    follow_up: Findings,
    changes: dict[str, Change],
    sites: list[Site],
    left: list[Site],
    word: ReadersWord,
) -> tuple[str | None, list[str], list[str]]:
    """Return the category that the figures give, its reasons, and the questions that could change it."""
    if not baseline.lesions:
        return None, [], []
    if not (follow_up.lesions or left):
        if word.resolved is False:
            return None, ["The reader sees disease left, but the follow-up has no lesion to measure."], []
        if sites and not word.resolved:
            return CMR, ["The follow-up has no lesion, and no baseline site is above the reference region."], []
        return CMR, ["The follow-up has no lesion."], ["resolved"]
    peak = changes["sul_peak"]
    if peak.baseline is None or peak.follow_up is None or peak.percent is None:
        return None, [], []
    tlg_percent = changes["tlg"].percent
    category, reason = percist.category_of_change(peak.baseline, peak.follow_up, tlg_percent and tlg_percent / 100)
    reasons, asked = [reason], ["other_progression"] * (len(baseline.lesions) > 1)
    liver = follow_up.references.get(LIVER)
    if left:
        reasons.append("The follow-up has no lesion marked, so its figure is what is left at the baseline's sites.")
        asked.append("resolved")
    elif liver and (hottest(follow_up, "peak") or 0) < liver.mean:
        if word.resolved:
            return CMR, ["Every lesion is below the liver's mean, and the reader sees only background."], []
        asked.append("resolved")
    risen = [site.baseline.request.name for site in sites if _has_risen(site, follow_up)]
    if category == PMR and risen and word.other_progression is None:
        category = SMD
        reasons.append(f"Uptake has risen by at least 30 % and 0.8 at the site of {', '.join(risen)}.")
    return category, reasons, asked


def _has_risen(site: Site, follow_up: Findings) -> bool:
    before, after = site.baseline_sul_peak, as_sul(site.peak, follow_up.unit, follow_up.source)
    return before is not None and after is not None and percist.changed_by_criteria(before, after) > 0


def _obstacles(
    baseline: Findings, follow_up: Findings, reference: str | None, conditions: list[Condition], sites: list[Site]
) -> list[str]:
    """Return each reason why PERCIST cannot be applied."""
    obstacles = []
    for name, findings in (("baseline", baseline), ("follow-up", follow_up)):
        if as_sul(1, findings.unit, findings.source) is None:
            lacks = "weight, height and sex" if findings.unit == units.SUV_BW else "an image in SUV"
            obstacles.append(f"The {name} has no SUL, which needs {lacks}.")
    if sul_unit(baseline.unit) != sul_unit(follow_up.unit):
        obstacles.append("The scans use different formulas for lean body mass.")
    if (peak := hottest(baseline, "peak")) is None:
        obstacles.append("The baseline has no lesion.")
    elif reference and peak < baseline.references[reference].measurable_level:
        obstacles.append(f"No baseline lesion is measurable: none stands far enough above the {LABELS[reference]}.")
    if reference is None:
        obstacles.append("PERCIST needs the liver region, or else the blood-pool region, on both scans.")
    if missed := [site.baseline.request.name for site in sites if site.peak is None]:
        obstacles.append(f"The follow-up scan does not cover the site of {', '.join(missed)}.")
    return obstacles + [f"Not met: {each.name} ({each.detail})." for each in conditions if each.met is False]


def _deauville(follow_up: Findings, left: list[Site]) -> tuple[int | None, str]:
    blood, liver = (each.max if each else None for each in map(follow_up.references.get, (BLOOD_POOL, LIVER)))
    return percist.deauville(hottest(follow_up, "max", left), blood, liver)
