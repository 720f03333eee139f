"""Finding the lesion in the reader's box, then outlining it in regions fitted to the lesion itself.

The fitted regions give the network its finest cells, and make the result forget how the box was drawn.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from petseg.base.box import Box
from petseg.lesion.patch import BOX_MARGIN_MM, Patch
from petseg.lesion.refine.evidence import fitted_region, gather_evidence
from petseg.lesion.refine.network import lesion_probability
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
    if (region := _round_missed_seed(patch, first)).any():
        first = _look(patch, region, chain_fraction)
    probability, total = first, np.zeros_like(first)
    for count, mirrored in enumerate(_MIRRORS, 1):
        if probability.max() < POSSIBLE:
            break
        lesion = meant_part(probability >= probability.max() / 2, patch)
        region = fitted_region(lesion, patch.volume.grid.spacing_mm) & patch.inside
        total += _look(patch, region, chain_fraction, mirrored)
        probability = total / count
    return Looks(first, probability)


def meant_part(mask: np.ndarray, patch: Patch) -> np.ndarray:
    """Return the connected part that is nearest to the seed or, with no seed, that the box frames."""
    if patch.seed is None or not mask.any():
        return framed_part(mask, mask, patch)
    labels, _ = ndimage.label(mask, ALL_NEIGHBOURS)
    distances_mm = np.linalg.norm(patch.volume.grid.lps_of(np.argwhere(mask)) - patch.seed, axis=1)
    return labels == labels[mask][distances_mm.argmin()]


def _round_missed_seed(patch: Patch, probability: np.ndarray) -> np.ndarray:
    """Return a region centred on the seed if the network has chosen a lesion elsewhere, and else an empty one."""
    grid, box = patch.volume.grid, patch.box
    if patch.seed is None or Box(patch.seed, (BOX_MARGIN_MM,) * 3).mask(grid)[probability >= POSSIBLE].any():
        return np.zeros_like(patch.inside)
    sides_mm = np.multiply(box.size_mm, 1 - 2 * np.abs(box.fractions(patch.seed))).clip(2 * BOX_MARGIN_MM)
    return Box(patch.seed, tuple(sides_mm), box.axes).mask(grid) & patch.inside


def _look(patch: Patch, region: np.ndarray, chain_fraction: np.ndarray, mirrored: tuple[int, ...] = ()) -> np.ndarray:
    evidence = gather_evidence(patch.volume, region, chain_fraction)
    cells = np.flip(lesion_probability(np.flip(evidence.channels, mirrored), evidence.scales), mirrored)
    return evidence.frame.to_voxels(cells).clip(0, 1) * patch.inside
