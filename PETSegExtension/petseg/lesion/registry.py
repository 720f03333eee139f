"""The function behind each name in `settings.METHODS` but `auto`, which needs more than a patch."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from petseg.base.errors import InputError
from petseg.lesion import thresholds
from petseg.lesion.fhmc import segment_fhmc, segment_hmc
from petseg.lesion.hot_spots import territories
from petseg.lesion.patch import Delineation, Patch
from petseg.lesion.refine.avid import contrast_of
from petseg.lesion.refine.doubt import faint_flags
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import Settings

SEGMENTERS: dict[str, Callable[[Patch, Settings], Delineation]] = {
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


def segment_patch(patch: Patch, request: LesionRequest) -> Delineation:
    """Run the method from the seed and from each further point, on their side of the valleys to "not this" points."""
    seeds = [request.seed, *request.this_too]
    if request.not_this:
        own = [seed or patch.box.center for seed in seeds]
        inside = patch.inside & (territories(patch.volume, [*own, *request.not_this]) <= len(own))
        if not inside.any():
            raise InputError("The exclusions cover the whole box.")
        patch = replace(patch, inside=inside)
        seeds[0] = None if len(seeds) == 1 else seeds[0]  # What is left is one lesion, so its hottest voxel leads.
    method = SEGMENTERS[request.settings.method]
    answers = [method(replace(patch, seed=seed), request.settings) for seed in seeds]
    contour = np.logical_or.reduce([each.contour for each in answers])
    metabolic = np.logical_or.reduce([each.metabolic for each in answers])
    # These methods outline something in any box, even plain noise.
    flags = faint_flags(contrast_of(patch, contour), sureness=1) if contour.any() else ()
    return replace(answers[0], contour=contour, metabolic=metabolic, flags=(*answers[0].flags, *flags))
