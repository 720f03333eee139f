"""Finding the lesion in the reader's box, then outlining it in regions fitted to the lesion itself.

The fitted regions give the network its finest cells, and make the result forget how the box was drawn.
"""

from dataclasses import dataclass

import numpy as np

from petseg.lesion.patch import Patch
from petseg.lesion.refine.evidence import fitted_region, gather_evidence
from petseg.lesion.refine.network import lesion_probability
from petseg.lesion.regions import framed_part

_WORTH_A_SECOND_LOOK = 0.25  # The first look's cells can be nearly as large as a small lesion.
# Each close look sees the scan mirrored differently, so that the network's own errors partly cancel.
_MIRRORS = ((0, 1, 2), (), (0,))


@dataclass(frozen=True, eq=False)
class Looks:
    """Probabilities of lesion on the patch's voxels."""

    first: np.ndarray
    final: np.ndarray


def look_at(patch: Patch, chain_fraction: np.ndarray) -> Looks:
    first = probability = _look(patch, patch.inside, chain_fraction, ())
    close: list[np.ndarray] = []
    for mirrored in _MIRRORS:
        if probability.max() < _WORTH_A_SECOND_LOOK:
            break
        likely = probability >= probability.max() / 2
        region = fitted_region(framed_part(likely, likely, patch), patch.volume.grid.spacing_mm) & patch.inside
        close.append(_look(patch, region, chain_fraction, mirrored))
        probability = np.mean(close, axis=0)
    return Looks(first, probability)


def _look(patch: Patch, region: np.ndarray, chain_fraction: np.ndarray, mirrored: tuple[int, ...]) -> np.ndarray:
    evidence = gather_evidence(patch.volume, region, chain_fraction)
    cells = np.flip(lesion_probability(np.flip(evidence.channels, mirrored), evidence.scales), mirrored)
    return evidence.frame.to_voxels(cells).clip(0, 1) * patch.inside
