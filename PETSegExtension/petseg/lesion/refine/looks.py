"""Finding the lesion in the reader's box, then outlining it in regions fitted to the lesion itself.

The fitted regions give the network its finest cells, and make the result forget how the box was drawn.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from petseg.lesion.patch import Patch
from petseg.lesion.refine.evidence import fitted_region, gather_evidence
from petseg.lesion.refine.network import lesion_probability
from petseg.lesion.refine.second_chance import region_missed
from petseg.lesion.regions import ALL_NEIGHBOURS, framed_part

POSSIBLE = 0.25  # The probability from which a spot is worth a closer look.
# Each close look sees the scan mirrored differently, so that the network's own errors partly cancel.
_MIRRORS = ((0, 1, 2), (), (0,))


@dataclass(frozen=True, eq=False)
class Looks:
    """Probabilities of lesion on the patch's voxels."""

    first: np.ndarray
    final: np.ndarray


def look_at(patch: Patch, chain_fraction: np.ndarray) -> Looks:
    first = _look(patch, patch.inside, chain_fraction)
    final = _closer(patch, first, patch.inside, chain_fraction)
    if (missed := region_missed(patch, final > 0.5)) is not None:
        second = _closer(patch, _look(patch, missed, chain_fraction), patch.inside | missed, chain_fraction)
        final = second if second.max() > 0.5 else final
    return Looks(first * patch.inside, final)


def _closer(patch: Patch, probability: np.ndarray, allowed: np.ndarray, chain_fraction: np.ndarray) -> np.ndarray:
    """Return the mean of the close looks, each at a region within `allowed` that fits the result so far."""
    total = np.zeros_like(probability)
    for count, mirrored in enumerate(_MIRRORS, 1):
        if (peak := probability[patch.inside].max()) < POSSIBLE:
            break
        lesion = meant_part(allowed & (probability >= peak / 2), patch)
        total += _look(patch, fitted_region(lesion, patch.volume.grid.spacing_mm) & allowed, chain_fraction, mirrored)
        probability = total / count
    return probability * patch.inside


def meant_part(mask: np.ndarray, patch: Patch) -> np.ndarray:
    """Return the connected part that is nearest to the seed or, with no seed, that the box frames."""
    if patch.seed is None or not mask.any():
        return framed_part(mask, mask, patch)
    labels, _ = ndimage.label(mask, ALL_NEIGHBOURS)
    distances_mm = np.linalg.norm(patch.volume.grid.lps_of(np.argwhere(mask)) - patch.seed, axis=1)
    return labels == labels[mask][distances_mm.argmin()]


def _look(patch: Patch, region: np.ndarray, chain_fraction: np.ndarray, mirrored: tuple[int, ...] = ()) -> np.ndarray:
    evidence = gather_evidence(patch.volume, region, chain_fraction)
    cells = np.flip(lesion_probability(np.flip(evidence.channels, mirrored), evidence.scales), mirrored)
    return evidence.frame.to_voxels(cells).clip(0, 1)
