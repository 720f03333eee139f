"""Telling the reader when a result needs a second look."""

import numpy as np

from petseg.base.errors import Flag
from petseg.lesion.hot_spots import ALMOST_AS_HOT, runs_on, smoothed
from petseg.lesion.patch import Patch
from petseg.lesion.refine.looks import POSSIBLE, Looks

# Each limit marks off the lowest tenth or so of simulated cases.
_LEAST_DICE_WITH_FIRST_LOOK = 0.68
_LEAST_EXPECTED_DICE = 0.83
_PART = Flag(
    "uptake_runs_on",
    "Uptake almost as high runs on past the contour: if that is the same lesion, draw a box round the whole.",
)


def doubt_flags(lesion: np.ndarray, looks: Looks) -> tuple[Flag, ...]:
    """Return a "doubtful" flag that gives the first reason found, or nothing."""
    if not lesion.any():
        faint = looks.final.max() >= POSSIBLE
        return (Flag("doubtful", "The box holds a spot too faint to outline: check the image."),) if faint else ()
    if _expected_dice(lesion, looks.final) < _LEAST_EXPECTED_DICE:
        reason = "the image leaves much of its edge uncertain"
    elif _expected_dice(lesion, looks.first) < _LEAST_DICE_WITH_FIRST_LOOK:
        reason = "the box could be read in another way"
    else:
        return ()
    return (Flag("doubtful", f"The contour is doubtful, as {reason}: check it on the image."),)


def part_flags(patch: Patch, contour: np.ndarray) -> tuple[Flag, ...]:
    """Flag a contour that may be only the hot part of what was clicked. A box that the reader drew says so itself."""
    if not (patch.seed and contour.any()):
        return ()
    uptake = smoothed(patch.volume)
    return (_PART,) if runs_on(patch.volume.like(uptake), contour, ALMOST_AS_HOT * np.median(uptake[contour])) else ()


def _expected_dice(mask: np.ndarray, probability: np.ndarray) -> float:
    return float(2 * probability[mask].sum() / (np.count_nonzero(mask) + probability.sum()))
