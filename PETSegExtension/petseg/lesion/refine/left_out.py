"""Uptake in the box that the contour leaves out, and that the reader may have meant."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from petseg.base.block import Block, bounding_window
from petseg.base.errors import Flag
from petseg.base.volume import Volume
from petseg.lesion.hot_spots import ALMOST_AS_HOT, smoothed
from petseg.lesion.patch import CONTEXT_MM, LeftOut, Patch
from petseg.lesion.refine.avid import AVID_SHARE, Contrast
from petseg.lesion.regions import ALL_NEIGHBOURS, dilated, hottest_in, part_at, voxels_at
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import FIND_MIN_ML

_PLAINLY_HOT = 3.0  # Times the usual uptake. Noise and vessels stay under this once smoothed.
_WORTH_SHOWING = 0.25  # The confidence from which an empty box offers its likeliest spot.
_LIKELY = 0.8  # Few specks of normal tissue reach this confidence.
_MOST_NAMED = 3
LEFT_OUT = "uptake_left_out"


def uptake_left_out(
    patch: Patch, request: LesionRequest, contour: np.ndarray, contrast: Contrast
) -> tuple[LeftOut, ...]:
    """Return what is hotter than the contour, or joins it and is avid, hottest first. "Not this" settles a spot."""
    voxels, window = patch.volume.voxels, contrast.window
    top = voxels[window][contrast.contour].max()
    hotter = patch.inside & (voxels > top)
    marked = hotter.copy()
    marked[window] |= _joined(contrast, patch.inside[window])
    if not marked.any():
        return ()
    reach = patch.volume.grid.window_around(patch.volume.grid.crop(bounding_window(marked)).corners_lps(), CONTEXT_MM)
    block, free = patch.volume.crop(reach), patch.inside[reach] & ~contour[reach]
    rim = dilated(contour[reach])
    labels, _ = ndimage.label(marked[reach] | (free & ~rim & (block.voxels >= contrast.level(0.5))), ALL_NEIGHBOURS)
    wanted = np.setdiff1d(labels[marked[reach]], labels[voxels_at(block.grid, request.not_this)])
    whole, parts = Block(labels, reach, patch.volume.grid), ndimage.find_objects(labels)
    spots = [_spot(patch.volume, whole.part(labels[parts[n - 1]] == n, parts[n - 1])) for n in wanted]
    return tuple(sorted(spots, key=lambda spot: -spot.max))


def _joined(contrast: Contrast, inside: np.ndarray) -> np.ndarray:
    """Return uptake almost as high as the lesion's that lies past its blurred rim, and that avid tissue leads to."""
    uptake, contour = contrast.uptake.voxels, contrast.contour
    high = inside & ~dilated(contour) & (uptake >= contrast.level(ALMOST_AS_HOT))
    if high.any():
        labels, _ = ndimage.label(contour | (uptake >= contrast.level(AVID_SHARE)))
        labels, _ = ndimage.label(high & np.isin(labels, np.unique(labels[contour])), ALL_NEIGHBOURS)
        high = (labels > 0) & (np.bincount(labels.ravel()) * contrast.uptake.grid.voxel_ml >= FIND_MIN_ML)[labels]
    return high


def likeliest_spot(patch: Patch, request: LesionRequest, confidence: np.ndarray) -> tuple[LeftOut, ...]:
    """Return what a box with no lesion may hold after all: a plainly hot spot, or one that the network doubted."""
    grid, spot = patch.volume.grid, _plainly_hot(patch) & patch.inside
    if not spot.any() and confidence.max() >= _WORTH_SHOWING:
        top = np.unravel_index(confidence.argmax(), grid.shape)
        spot = part_at(confidence >= confidence[top] / 2, tuple(map(int, top)))
    if not spot.any() or spot[voxels_at(grid, request.not_this)].any():
        return ()
    return (_spot(patch.volume, Block.of(spot, grid)),)


def is_plainly_framed(patch: Patch, confidence: np.ndarray) -> bool:
    """Tell whether a plainly hot spot lies wholly in the box or is likely a lesion, unlike an organ that reaches in."""
    spot = _plainly_hot(patch)
    return bool(spot.any() and (patch.inside[spot].all() or confidence[spot].max() > _LIKELY))


def _plainly_hot(patch: Patch) -> np.ndarray:
    uptake = smoothed(patch.volume)
    top = np.unravel_index(np.where(patch.inside, uptake, -np.inf).argmax(), uptake.shape)
    usual = min(np.median(uptake[patch.inside]), np.median(uptake))
    if uptake[top] <= _PLAINLY_HOT * abs(usual):
        return np.zeros_like(patch.inside)
    return part_at(uptake >= (uptake[top] + usual) / 2, tuple(map(int, top)))


def _spot(volume: Volume, region: Block) -> LeftOut:
    return LeftOut(region, hottest_in(volume, region), float(volume.voxels[region.window][region.voxels].max()))


def left_out_flags(spots: Sequence[LeftOut], unit: str) -> tuple[Flag, ...]:
    """Return one flag that names the spots, or nothing."""
    if not spots:
        return ()
    names = [
        f"{spot.region.volume_ml:.3g} ml with a maximum of {spot.max:.3g} ({unit}) at "
        + ", ".join(f"{each:.0f}" for each in spot.hottest_lps)
        + " (LPS mm)"
        for spot in spots[:_MOST_NAMED]
    ]
    if len(spots) > _MOST_NAMED:
        names.append(f"and {len(spots) - _MOST_NAMED} more")
    message = f"Uptake is left out: {'; '.join(names)}. Add it if it is this lesion."
    return (Flag(LEFT_OUT, message, ("--add-left-out",)),)
