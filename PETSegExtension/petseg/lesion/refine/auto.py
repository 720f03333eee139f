"""The default method: run the chain, then let a learned prior refine it. See docs/auto.md."""

import numpy as np

from petseg.lesion.fhmc import segment_fhmc
from petseg.lesion.patch import Delineation, Patch
from petseg.lesion.refine.avid import avid_part
from petseg.lesion.refine.looks import look_at
from petseg.lesion.regions import framed_part
from petseg.lesion.settings import Settings


def segment_auto(patch: Patch, settings: Settings) -> Delineation:
    chain = segment_fhmc(patch, settings)
    assert chain.levels is not None
    looks = look_at(patch, chain.levels.astype(np.float32) / (settings.fuzzy_levels + 1))
    contour = framed_part(looks.final > 0.5 - 0.45 * settings.looseness, looks.final > 0.5, patch)
    return Delineation(
        contour,
        avid_part(patch, contour),
        "FHMC refined by a learned prior",
        "Avid part of the contour",
        chain.levels,
        chain.contour,
        looks.final,
        learned_prior=True,
    )
