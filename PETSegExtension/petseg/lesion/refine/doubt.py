"""Telling the reader when a result needs a second look."""

import numpy as np

from petseg.base.errors import Flag
from petseg.lesion.refine.looks import POSSIBLE, Looks

_LEAST_EXPECTED_DICE = 0.78
_LEAST_DICE_BETWEEN_LOOKS = 0.7
_LEAST_DICE_WITH_CHAIN = 0.2


def doubt_flags(lesion: np.ndarray, looks: Looks, chain_contour: np.ndarray) -> tuple[Flag, ...]:
    """Return a "doubtful" flag that gives the first reason found, or nothing."""
    if not lesion.any():
        faint = looks.final.max() >= POSSIBLE
        return (Flag("doubtful", "The box holds a spot too faint to outline: check the image."),) if faint else ()
    if _dice(lesion, looks.first > looks.first.max() / 2) < _LEAST_DICE_BETWEEN_LOOKS:
        reason = "it depends on how the box is drawn"
    elif _dice(lesion, looks.final) < _LEAST_EXPECTED_DICE:
        reason = "the image leaves much of its edge uncertain"
    elif _dice(lesion, chain_contour) < _LEAST_DICE_WITH_CHAIN:
        reason = "it departs far from the chain's own"
    else:
        return ()
    return (Flag("doubtful", f"The contour is doubtful, as {reason}: check it on the image."),)


def _dice(mask: np.ndarray, other: np.ndarray) -> float:
    """Return the overlap with another mask, or the one to expect from a map of probabilities."""
    return float(2 * other[mask].sum() / (np.count_nonzero(mask) + other.sum()))
