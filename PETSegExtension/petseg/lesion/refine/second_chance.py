"""Where to look again when the first result has plainly missed the lesion."""

import numpy as np
from scipy import ndimage

from petseg.base.box import Box
from petseg.lesion.patch import BOX_MARGIN_MM, Patch
from petseg.lesion.refine.avid import smoothed
from petseg.lesion.refine.evidence import fitted_region
from petseg.lesion.regions import part_at

_PLAINLY_HOT = 3.0  # Times the usual uptake. Noise and vessels stay under this once smoothed.
_FAR_HOTTER = 4.0  # Tumour against collapsed lung. Two touching lesions seldom differ so much.


def region_missed(patch: Patch, found: np.ndarray) -> np.ndarray | None:
    """Return a region round what the reader must have meant, or None if `found`, which may be empty, will do."""
    return _round_seed(patch, found) if patch.seed else _round_hottest(patch, found)


def _round_seed(patch: Patch, found: np.ndarray) -> np.ndarray | None:
    grid, box, seed = patch.volume.grid, patch.box, patch.seed
    assert seed
    if Box(seed, (BOX_MARGIN_MM,) * 3).mask(grid)[found].any():
        return None
    sides_mm = np.multiply(box.size_mm, 1 - 2 * np.abs(box.fractions(seed))).clip(2 * BOX_MARGIN_MM)
    region = Box(seed, tuple(sides_mm), box.axes).mask(grid) & patch.inside
    return region if region.any() else None


def _round_hottest(patch: Patch, found: np.ndarray) -> np.ndarray | None:
    """Catch a lesion that the box cuts short or dwarfs, and one that was passed over for the tissue against it."""
    uptake, inside = smoothed(patch.volume), patch.inside
    hottest = np.unravel_index(np.where(inside, uptake, -np.inf).argmax(), uptake.shape)
    usual = np.median(uptake[found]) if found.any() else min(np.median(uptake[inside]), np.median(uptake))
    if found[hottest] or uptake[hottest] <= (_FAR_HOTTER if found.any() else _PLAINLY_HOT) * abs(usual):
        return None
    spot = part_at(uptake >= (uptake[hottest] + usual) / 2, tuple(map(int, hottest)))
    region = fitted_region(spot, patch.volume.grid.spacing_mm)
    if not found.any():
        return region
    # An organ reaches in from outside, and a separate node has a valley before it.
    if inside[spot].all() and _no_valley(uptake, found, spot, usual):
        return region
    return None


def _no_valley(uptake: np.ndarray, found: np.ndarray, spot: np.ndarray, usual: float) -> bool:
    line = np.linspace(np.argwhere(found).mean(axis=0), np.argwhere(spot).mean(axis=0))
    return bool(ndimage.map_coordinates(uptake, line.T, order=1).min() > 0.75 * usual)
