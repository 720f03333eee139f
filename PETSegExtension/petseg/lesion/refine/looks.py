"""Following a lesion from the reader's marks until it ends, then looking at it closely.

Close views give the network its finest cells, and make the result forget how the lesion was marked.
"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from petseg.base.box import Box
from petseg.base.volume import Volume
from petseg.lesion.refine.chain_map import chain_fraction
from petseg.lesion.refine.evidence import gather_evidence
from petseg.lesion.refine.organ import spot_in_organ
from petseg.lesion.refine.views import View, box_round, first_view, next_view, runs_out_of
from petseg.lesion.request import LesionRequest
from petseg.network.lattice import resampled
from petseg.network.unet import UNet

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
WEIGHTS_VERSION = 4  # Results name it, so that a response can tell findings by different weights.
POSSIBLE = 0.1  # The probability from which a spot is worth a closer look.
SURE = 0.98  # Nearly every simulated lesion that is found has a voxel this sure; specks in normal tissue seldom do.
SURE_AT_FIRST = 0.8  # Close looks build on one another, and can talk a piece of a vessel into a lesion.
# Each look sees the scan mirrored differently, so that the network's own errors partly cancel.
_MIRRORS = ((), (0, 1, 2), (1,), (0, 2), (2,), (0, 1), (0,), (1, 2))
_MOST_CLOSE_LOOKS = 3
_AGREED = 0.03  # Two looks that differ by less than this share of the lesion leave a third little to add.


@dataclass(frozen=True, eq=False)
class Looks:
    """Each look is the probability of lesion on the cells of its own view."""

    first: Volume
    close: list[Volume]
    """Those that saw the whole lesion. Their mean is the answer."""
    chain: Volume
    box: Box
    """The reader's, or else one that clears the lesion."""


def look_at(scan: Volume, request: LesionRequest) -> Looks:
    """Run the network on an upright scan."""
    looks = _followed(scan, request)
    box = spot_in_organ(scan, request, looks.close[-1])
    return _followed(scan, replace(request, box=box)) if box else looks


def _followed(scan: Volume, request: LesionRequest) -> Looks:
    """After a click, the chain joins once two looks have placed the lesion."""
    chain = chain_fraction(scan, request, request.box) if request.box else None
    look = first = _look(scan, request, first_view(scan.grid, request), chain, _MIRRORS[0])
    close: list[Volume] = []
    for mirrored in _MIRRORS[1:]:
        if _are_enough(close) or not (request.points or look.voxels.max() >= POSSIBLE):
            break
        if not (request.box or close or look is first):
            chain = chain_fraction(scan, request, box_round(look, request))
        look = _look(scan, request, next_view(scan.grid, request, look), chain, mirrored)
        close = [*close, look] if chain and not runs_out_of(look, request) else []
    assert chain
    return Looks(first, close or [look], chain, request.box or box_round(look, request))


def _are_enough(close: list[Volume]) -> bool:
    if len(close) != 2:
        return len(close) == _MOST_CLOSE_LOOKS
    earlier, later = resampled(close[0], close[1].grid), close[1].voxels
    return bool(np.abs(earlier - later).sum() < _AGREED * (earlier + later).sum())


@cache
def _network() -> UNet:
    return UNet(WEIGHTS_FILE)


def _look(scan: Volume, request: LesionRequest, view: View, chain: Volume | None, mirrored: tuple[int, ...]) -> Volume:
    evidence = gather_evidence(scan, request, view, chain)
    logits = _network().logits(np.flip(evidence.channels, mirrored), evidence.conditions)[..., 0]
    return Volume(expit(np.flip(logits, mirrored)) * view.allowed, view.cells)
