"""The Deauville scale and Lugano's metabolic response, for lymphoma on FDG. docs/response.md gives the sources."""

from collections.abc import Sequence

from petseg.measures.percist import CMR, PMD, PMR

NMR = "NMR"
LUGANO_NAMES = {
    CMR: "complete metabolic response",
    PMR: "partial metabolic response",
    NMR: "no metabolic response",
    PMD: "progressive metabolic disease",
}
HIGHEST_SCORE = 5
_MARKEDLY = 2.0  # The scale puts no number on "markedly above the liver"; twice is the customary reading.
_CHANGED_SHARE = 0.25  # Nor does Lugano on a change in uptake. This is the EORTC's bound for SUV.


def deauville(
    lesion_max: float | None, blood_max: float | None, liver_max: float | None, *, new_lesion: bool = False
) -> tuple[int | None, str]:
    """Return a suggested score and its reason, from maxima in one unit. No `lesion_max` means no uptake is left."""
    if new_lesion:
        return 5, "There is a new lesion."
    if lesion_max is None:
        return 1, "No uptake is marked or left."
    if liver_max is None:
        return None, "A score needs the liver region."
    times_liver = f"The hottest lesion is {lesion_max / liver_max:.2f} times the liver's maximum"
    if lesion_max > liver_max:
        return (5 if lesion_max >= _MARKEDLY * liver_max else 4), f"{times_liver}."
    if blood_max is None:
        return None, f"{times_liver}; telling 2 from 3 needs the blood-pool region."
    if lesion_max > blood_max:
        return 3, f"{times_liver}, and above the blood pool's."
    return 2, f"{times_liver}, and not above the blood pool's."


def has_risen(before_max: float, after_max: float) -> bool:
    """Tell whether uptake has increased, in Lugano's sense."""
    return after_max > (1 + _CHANGED_SHARE) * before_max


def lugano(
    above_liver: bool, max_share: float | None, risen: Sequence[str], *, new_lesion: bool
) -> tuple[str | None, str]:
    """Return a suggested response and its reason.

    `above_liver` means a Deauville score of 4 or 5, `max_share` is the relative change in the highest maximum, and
    `risen` names the lesions above the liver whose own uptake has increased.
    """
    if new_lesion:
        return PMD, "There is a new lesion."
    if not above_liver:
        return CMR, "No uptake is left above the liver's."
    if max_share is None:
        return None, "Uptake is left above the liver's, and the two scans' maxima cannot be compared."
    course = f"Uptake is left above the liver's, and the highest maximum has changed by {max_share:+.0%}"
    if has_risen(1, 1 + max_share):
        return PMD, f"{course}."
    if risen:
        return PMD, f"{course}, but that of {', '.join(risen)} has risen by over 25 %."
    return (PMR if max_share < -_CHANGED_SHARE else NMR), f"{course}."
