"""The Deauville score and Lugano's response, suggested from two FDG scans."""

from petseg.measures.lugano import HIGHEST_SCORE, NMR, has_risen, lugano
from petseg.measures.percist import PMD, PMR
from petseg.measures.reference import LIVER
from petseg.workflows.lesions.references import deauville_of, references_in_doubt, undecided_uptake
from petseg.workflows.lesions.undecided import is_rest_normal
from petseg.workflows.response.evidence import Evidence

_NOTABLE_GROWTH_PERCENT = 50  # Well past what a repeated scan gives.


def follow_up_deauville(evidence: Evidence) -> tuple[int | None, str]:
    """Score the follow-up, with its new lesions and any uptake that is left with no contour."""
    if not evidence.new_lesion and (doubt := _doubt(evidence)):
        return None, doubt
    score, reason = deauville_of(evidence.follow_up, evidence.hottest_after("max"), new_lesion=evidence.new_lesion)
    if score != HIGHEST_SCORE and (undecided := _undecided(evidence)):
        return None, undecided
    return score, reason


def by_lugano(evidence: Evidence) -> tuple[str | None, str]:
    """Return CMR, PMR, NMR or PMD with the reason, or None with what is lacking."""
    category, reason = _by_marked_uptake(evidence)
    if category != PMD and (undecided := _undecided(evidence)):
        return None, undecided
    return category, reason


def _undecided(evidence: Evidence) -> str:
    """Hotter uptake is explained once it is no new lesion, and the baseline's sites are measured or called clear."""
    word, sentence = evidence.word, undecided_uptake(evidence.follow_up) or _unchecked(evidence)
    if not sentence or (word.new_lesion is False and (evidence.sites_measured or word.resolved)):
        return ""
    return sentence if word.new_lesion is False else f"{sentence} Or answer whether there is a new lesion."


def _unchecked(evidence: Evidence) -> str:
    """Unmarked uptake is looked for only beside a liver region, and a score of 1 alone needs no such region."""
    follow_up = evidence.follow_up
    if LIVER in follow_up.references or is_rest_normal(follow_up) or evidence.hottest_after("max") is not None:
        return ""
    return "The follow-up has no lesion, but it needs the liver region to be checked for unmarked uptake."


def _by_marked_uptake(evidence: Evidence) -> tuple[str | None, str]:
    change = evidence.changes["max"]
    if evidence.new_lesion:
        return lugano(True, None, [], new_lesion=True)
    if lacking := " ".join(evidence.gaps) or _doubt(evidence):
        return None, lacking
    if change.follow_up is None:
        return lugano(False, None, [], new_lesion=False)
    if (liver := evidence.follow_up.references.get(LIVER)) is None:
        return None, "It needs the liver region on the follow-up."
    risen = [
        each.name
        for each in evidence.courses
        if each.before and each.after and each.after.max > liver.max and has_risen(each.before.max, each.after.max)
    ]
    share = None if change.percent is None else change.percent / 100
    category, reason = lugano(change.follow_up > liver.max, share, risen, new_lesion=False)
    if category in (PMR, NMR) and (growth := evidence.changes["mtv_ml"].percent or 0) > _NOTABLE_GROWTH_PERCENT:
        reason += f" Lugano's metabolic response does not go by size, but total MTV has risen by {growth:.0f} %."
    return category, reason


def _doubt(evidence: Evidence) -> str:
    word = evidence.word
    if references_in_doubt(evidence.follow_up) and not word.references_right:
        return "A reference region seems to have missed its organ."
    if word.resolved is False and not (evidence.follow_up.tumours or evidence.left):
        return "The reader sees disease left, but the follow-up has no lesion to measure."
    return " ".join(evidence.gaps) if evidence.baseline.tumours else ""
