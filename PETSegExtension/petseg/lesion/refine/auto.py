"""The default method: run the chain, then let a learned prior refine it. See docs/auto.md."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from petseg.base.block import bounding_window
from petseg.lesion.fhmc import segment_fhmc
from petseg.lesion.patch import Delineation, Patch
from petseg.lesion.refine.avid import avid_part
from petseg.lesion.refine.doubt import doubt_flags, part_flags
from petseg.lesion.refine.looks import look_at, meant_part
from petseg.lesion.refine.network import WEIGHTS_VERSION
from petseg.lesion.regions import ALL_NEIGHBOURS
from petseg.lesion.settings import Settings

# Over 99 in 100 simulated lesions that are found have a voxel this sure; specks in normal tissue seldom do.
_SURE = 0.98
_LOG_ODDS_PER_LOOSENESS = 4.0  # The two ends of the scale are confidences of 98 % and 2 %.


def segment_auto(patch: Patch, settings: Settings) -> Delineation:
    chain = segment_fhmc(patch, settings)
    assert chain.levels is not None
    looks = look_at(patch, chain.levels / np.float32(settings.fuzzy_levels + 1))
    likely = meant_part(looks.final > 0.5, patch)
    likely &= looks.final[likely].max(initial=0) >= _SURE
    contour = _filled(_loosened(likely, looks.final, settings.looseness)) & patch.inside
    return Delineation(
        contour,
        avid_part(patch, contour),
        f"FHMC refined by a learned prior, v{WEIGHTS_VERSION}",
        "Avid part of the contour",
        levels=chain.levels,
        chain_contour=chain.contour,
        confidence=looks.final,
        learned_prior=True,
        flags=doubt_flags(likely, looks) + part_flags(patch, contour),
    )


def _loosened(likely: np.ndarray, confidence: np.ndarray, looseness: float) -> np.ndarray:
    """Move the outline to another level of confidence. This never makes a lesion appear or vanish."""
    if not (looseness and likely.any()):
        return likely
    # The surest tenth always stays, since a small lesion is nowhere near certain.
    level = min(expit(-_LOG_ODDS_PER_LOOSENESS * looseness), np.quantile(confidence[likely], 0.9))
    if looseness < 0:
        return likely & (confidence >= level)
    labels, _ = ndimage.label(confidence >= level, ALL_NEIGHBOURS)
    return labels == labels[likely][0]


def _filled(mask: np.ndarray) -> np.ndarray:
    """Take in whatever the mask encloses, such as a cold core."""
    filled, window = mask.copy(), bounding_window(mask)
    outside, _ = ndimage.label(np.pad(~mask[window], 1, constant_values=True))
    filled[window] = outside[1:-1, 1:-1, 1:-1] != outside[0, 0, 0]
    return filled
