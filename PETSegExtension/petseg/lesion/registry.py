"""The function behind each name in `settings.METHODS`."""

from collections.abc import Callable

from petseg.lesion import thresholds
from petseg.lesion.fhmc import segment_fhmc, segment_hmc
from petseg.lesion.patch import Delineation, Patch
from petseg.lesion.refine.auto import segment_auto
from petseg.lesion.settings import Settings

SEGMENTERS: dict[str, Callable[[Patch, Settings], Delineation]] = {
    "auto": segment_auto,
    "fhmc": segment_fhmc,
    "hmc": segment_hmc,
    "t42": lambda patch, _: thresholds.percent_of_max(patch, 42),
    "t50": lambda patch, _: thresholds.percent_of_max(patch, 50),
    "percent": lambda patch, settings: thresholds.percent_of_max(patch, settings.percent),
    "suv2.5": lambda patch, _: thresholds.fixed_suv(patch, 2.5),
    "suv4": lambda patch, _: thresholds.fixed_suv(patch, 4),
    "a50": lambda patch, _: thresholds.a50(patch),
    "nestle": lambda patch, settings: thresholds.nestle(patch, settings.nestle_beta),
    "mv2": lambda patch, _: thresholds.majority_vote(patch, 2),
    "mv3": lambda patch, _: thresholds.majority_vote(patch, 3),
}
