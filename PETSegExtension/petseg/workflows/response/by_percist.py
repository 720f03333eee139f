"""PERCIST 1.0 applied to two FDG scans: what the figures give, and what stands in their way."""

import math

from petseg.base import units
from petseg.lesion.findings import Findings
from petseg.measures import percist
from petseg.measures.comparability import Condition, comparability, same_voxel_size
from petseg.measures.lean import as_sul, sul_unit
from petseg.measures.percist import CMR, NOT_ASSESSABLE, PMD, PMR, SMD
from petseg.measures.reference import LABELS, LIVER
from petseg.workflows.lesions.references import hottest, references_in_doubt
from petseg.workflows.response.changes import parameters_differ, peak_refusal
from petseg.workflows.response.courses import NOT_PAIRED, PERSISTING, Course, CourseFigures, names_of, with_status
from petseg.workflows.response.evidence import Evidence, Verdict

_SEEN = {"new_lesion": "a new lesion", "other_progression": "a lesion progress", "grown": "a lesion grow"}


def by_percist(evidence: Evidence) -> Verdict:
    both, word = (evidence.baseline, evidence.follow_up), evidence.word
    kind = next((kind for kind in LABELS if all(kind in each.references for each in both)), None)
    means = (as_sul(each.references[kind].mean, each.unit, each.source) if kind else None for each in both)
    conditions = comparability(both[0].source, both[1].source, LABELS[kind or LIVER], *means)
    conditions.append(same_voxel_size(both[0].grid, both[1].grid))
    indicated, reasons, asked = _by_figures(evidence)
    if seen := [words for answer, words in _SEEN.items() if getattr(word, answer)]:  # That needs no figure.
        return Verdict(PMD, indicated, [f"The reader saw {' and '.join(seen)}."], [], conditions)
    asked = [] if indicated == PMD else ["new_lesion", *asked]
    if evidence.new_lesion and indicated not in (PMD, None):
        new = f"New on the follow-up: {names_of(evidence.seen_new)}. Without that the figures give {indicated}."
        indicated, reasons, asked = PMD, [new, *reasons], ["new_lesion"]
    obstacles = _obstacles(evidence, kind, conditions)
    category = NOT_ASSESSABLE if obstacles or not indicated else indicated
    if category == NOT_ASSESSABLE and not asked:
        asked = ["new_lesion"]
    if evidence.left:
        asked.insert(0, "sites_normal")
    if any(map(references_in_doubt, both)):
        asked.insert(0, "references_right")
    return Verdict(category, indicated, obstacles + reasons, asked, conditions)


def _by_figures(evidence: Evidence) -> tuple[str | None, list[str], list[str]]:
    """Return the category that the figures give, its reasons, and the questions that could change it."""
    baseline, follow_up, word = evidence.baseline, evidence.follow_up, evidence.word
    if not baseline.tumours:
        return None, [], []
    if not (follow_up.tumours or evidence.left):
        if word.resolved is False:
            return None, ["The reader sees disease left, but the follow-up has no lesion to measure."], []
        return CMR, ["The follow-up has no lesion."], [] if evidence.sites_measured else ["resolved"]
    peak = evidence.changes["sul_peak"]
    if peak.baseline is None or peak.follow_up is None or peak.percent is None:
        return None, [], []
    category, reason = percist.category_of_change(peak.baseline, peak.follow_up, _tlg_share(evidence))
    reasons, asked = [reason], ["other_progression"] if len(baseline.tumours) > 1 else []
    top, liver = evidence.hottest_after("peak") or 0, follow_up.references.get(LIVER)
    if top != hottest(follow_up, "peak"):
        reasons.append("The follow-up's figure is that of a baseline site that has no contour.")
    if liver and top < liver.mean:
        if word.resolved:
            return CMR, ["All that is left is below the liver's mean, and the reader sees only background."], []
        asked.append("resolved")
    against = []
    if (risen := list(filter(_has_risen, evidence.courses))) and word.other_progression is None:
        against.append(f"uptake has risen by at least 30 % and 0.8 at the site of {names_of(risen)}")
    if (grown := _grown(evidence)) and word.grown is None:
        against.append(f"the contour of {grown} is over 30 % wider")
        asked.append("grown")
    if category == PMR and against:
        return SMD, [*reasons, f"That is no partial response, because {' and '.join(against)}."], asked
    if category == SMD and "grown" in asked:
        reasons.append(f"The contour of {grown} is over 30 % wider.")
    return category, reasons, asked


def _tlg_share(evidence: Evidence) -> float | None:
    """Return the relative change in TLG of like against like: the same lesions, measured in the same way."""
    tlg = evidence.changes["tlg"]
    if tlg.percent is None or not tlg.baseline or parameters_differ(evidence.baseline, evidence.follow_up):
        return None
    same = (each.after for each in evidence.courses if each.baseline or each.status == NOT_PAIRED)
    return sum(each.tlg or 0 for each in same if each) / tlg.baseline - 1


def _has_risen(course: Course) -> bool:
    before, after = (each.sul_peak if each else None for each in (course.before, course.after))
    return bool(course.baseline and before and after and percist.changed_by_criteria(before, after) > 0)


def _grown(evidence: Evidence) -> str:
    """Name what has grown. Lesions that could not be paired are compared as a whole."""
    names = [each.name for each in evidence.courses if _is_wider([each], as_one=each.status == PERSISTING)]
    unpaired = with_status(evidence.courses, NOT_PAIRED)
    if _is_wider(unpaired, as_one=True):
        names.append("the unpaired disease")
    return ", ".join(names)


def _is_wider(courses: list[Course], *, as_one: bool) -> bool:
    """Compare the diameters of balls of the same volumes and, unless lesions have merged or split, the longest ones."""
    before = _diameters_mm([each.before for each in courses if each.before])
    after = _diameters_mm([each.after for each in courses if each.after])
    if not all(before):
        return False
    return percist.has_grown(before[0], after[0]) or (as_one and percist.has_grown(before[1], after[1]))


def _diameters_mm(figures: list[CourseFigures]) -> tuple[float, float]:
    volume_ml = sum(each.volume_ml or 0 for each in figures)
    return 10 * (6 * volume_ml / math.pi) ** (1 / 3), max(
        (each.longest_diameter_mm or 0 for each in figures), default=0
    )


def _obstacles(evidence: Evidence, reference: str | None, conditions: list[Condition]) -> list[str]:
    """Return each reason why PERCIST cannot be applied."""
    baseline, follow_up = evidence.baseline, evidence.follow_up
    found = [*_no_sul("baseline", baseline), *_no_sul("follow-up", follow_up)]
    if sul_unit(baseline.unit) != sul_unit(follow_up.unit):
        found.append("The scans use different formulas for lean body mass.")
    if refusal := peak_refusal(baseline, follow_up, evidence.left):
        found.append(refusal)
    peak = hottest(baseline, "peak")
    if reference is None:
        found.append("PERCIST needs the liver region, or else the blood-pool region, on both scans.")
    elif evidence.word.references_right is False:
        found.append("The reader says that a reference region has missed its organ.")
    elif peak is not None and peak < baseline.references[reference].measurable_level:
        found.append(f"No baseline lesion is measurable: none stands far enough above the {LABELS[reference]}.")
    unmet = [f"Not met: {each.name} ({each.detail})." for each in conditions if each.met is False]
    return found + evidence.gaps + unmet


def _no_sul(name: str, findings: Findings) -> list[str]:
    if as_sul(1, findings.unit, findings.source) is not None:
        return []
    lacks = "weight, height and sex" if findings.unit == units.SUV_BW else "an image in SUV"
    return [f"The {name} has no SUL, which needs {lacks}."]
