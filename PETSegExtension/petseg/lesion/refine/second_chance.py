"""Where to look again when the first result has plainly missed the lesion."""

from dataclasses import replace

import numpy as np

from petseg.base.box import Box
from petseg.lesion.hot_spots import smoothed
from petseg.lesion.patch import BOX_MARGIN_MM, Patch
from petseg.lesion.refine.evidence import fitted_region
from petseg.lesion.regions import part_at

_PLAINLY_HOT = 3.0  # Times the usual uptake. Noise and vessels stay under this once smoothed.


def region_missed(patch: Patch, found: np.ndarray) -> np.ndarray | None:
    """Return a region round what the reader must have meant, or None if `found`, which may be empty, will do."""
    if patch.seed:
        return _round_seed(patch, found)
    return None if found.any() else _round_hottest(patch)


def _round_seed(patch: Patch, found: np.ndarray) -> np.ndarray | None:
    grid, box, seed = patch.volume.grid, patch.box, patch.seed
    assert seed
    if Box(seed, (BOX_MARGIN_MM,) * 3).mask(grid)[found].any():
        return None
    sides_mm = np.multiply(box.size_mm, 1 - 2 * np.abs(box.fractions(seed))).clip(2 * BOX_MARGIN_MM)
    region = Box(seed, tuple(sides_mm), box.axes).mask(grid) & patch.inside
    return region if region.any() else None


def _round_hottest(patch: Patch) -> np.ndarray | None:
    """Catch a lesion that the box cuts short or dwarfs."""
    uptake, inside = smoothed(patch.volume), patch.inside
    hottest = np.unravel_index(np.where(inside, uptake, -np.inf).argmax(), uptake.shape)
    usual = min(np.median(uptake[inside]), np.median(uptake))
    if uptake[hottest] <= _PLAINLY_HOT * abs(usual):
        return None
    spot = part_at(uptake >= (uptake[hottest] + usual) / 2, tuple(map(int, hottest)))
    middle = replace(patch.box, size_mm=tuple(side / 2 for side in patch.box.size_mm)).mask(patch.volume.grid)
    meant = inside[spot].all() or middle[spot].any()  # Unlike an organ that only grazes the box.
    return fitted_region(spot, patch.volume.grid.spacing_mm) if meant else None
