"""The response categories of PERCIST 1.0, and the Deauville scale."""

from dataclasses import dataclass

CMR, PMR, SMD, PMD, NOT_ASSESSABLE = "CMR", "PMR", "SMD", "PMD", "not assessable"
CATEGORY_NAMES = {
    CMR: "Complete metabolic response (CMR)",
    PMR: "Partial metabolic response (PMR)",
    SMD: "Stable metabolic disease (SMD)",
    PMD: "Progressive metabolic disease (PMD)",
    NOT_ASSESSABLE: "Not assessable",
}
QUESTIONS = {
    "new_lesion": "Is there a new lesion that is typical of cancer?",
    "other_progression": "Has any lesion but the hottest clearly progressed, by over 30 % in uptake or size?",
    "resolved": "Has all disease fallen to the level of the background round it?",
    "sites_normal": "Is the uptake at the baseline's unmarked sites normal, and not disease?",
}
_LEAST_SHARE, _LEAST_SUL, _TLG_SHARE = 0.3, 0.8, 0.75
_MARKEDLY = 2.0  # Deauville 5 is read as two to three times the liver's maximum.


@dataclass(frozen=True)
class ReadersWord:
    """The reader's answers to `QUESTIONS`. None is no answer yet."""

    new_lesion: bool | None = None
    other_progression: bool | None = None
    resolved: bool | None = None
    sites_normal: bool | None = None


def changed_by_criteria(before_sul: float, after_sul: float) -> int:
    """Return 1 for a rise and -1 for a fall of at least 30 % and 0.8 SUL, or else 0."""
    change = after_sul - before_sul
    large = abs(change) >= max(_LEAST_SHARE * before_sul, _LEAST_SUL) - 1e-9
    return 0 if not large else 1 if change > 0 else -1


def category_of_change(before_sul: float, after_sul: float, tlg_share: float | None) -> tuple[str, str]:
    """Return PMR, SMD or PMD and the reason, from the hottest lesions' SULpeak and the relative change in total TLG."""
    course = f"SULpeak went from {before_sul:.2f} to {after_sul:.2f} ({after_sul / before_sul - 1:+.0%})"
    direction = changed_by_criteria(before_sul, after_sul)
    if direction > 0:
        return PMD, f"{course}, a rise of at least 30 % and 0.8."
    if direction < 0:
        return PMR, f"{course}, a fall of at least 30 % and 0.8."
    if tlg_share is not None and tlg_share > _TLG_SHARE and after_sul >= before_sul:
        return PMD, f"Total TLG rose by {tlg_share:.0%}, which is over 75 %, and {course}."
    return SMD, f"{course}, which is not both 30 % and 0.8."


def deauville(
    lesion_max: float | None, blood_max: float | None, liver_max: float | None, *, new_lesion: bool = False
) -> tuple[int | None, str]:
    """Return a suggested score and its reason, from maxima in one unit. No `lesion_max` means no uptake is left."""
    if new_lesion:
        return 5, "The reader saw a new lesion."
    if lesion_max is None:
        return 1, "No uptake is marked or left."
    if liver_max is None:
        return None, "A score needs the liver region on the follow-up."
    times_liver = f"The hottest lesion is {lesion_max / liver_max:.1f} times the liver's maximum"
    if lesion_max > liver_max:
        return (5 if lesion_max >= _MARKEDLY * liver_max else 4), f"{times_liver}."
    if blood_max is None:
        return None, f"{times_liver}; telling 2 from 3 needs the blood-pool region."
    if lesion_max > blood_max:
        return 3, f"{times_liver}, and above the blood pool's."
    return 2, f"{times_liver}, and not above the blood pool's."
