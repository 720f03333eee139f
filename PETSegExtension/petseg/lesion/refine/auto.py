"""The default method: from the network's looks to a contour that obeys the reader's marks. See docs/auto.md."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from petseg.base.block import Block, bounding_window
from petseg.lesion.fhmc import chain_regions
from petseg.lesion.patch import Delineation, Patch
from petseg.lesion.refine.avid import Contrast, contrast_of
from petseg.lesion.refine.doubt import UNCONFIRMED, doubt_flags, faint_flags, is_background, runs_on_flags
from petseg.lesion.refine.left_out import left_out_flags, likeliest_spot, uptake_left_out
from petseg.lesion.refine.looks import SURE, SURE_AT_FIRST, WEIGHTS_VERSION, Looks
from petseg.lesion.refine.obeying import held_to_points, steered
from petseg.lesion.regions import ALL_NEIGHBOURS, framed_part, parts_at
from petseg.lesion.request import LesionRequest
from petseg.network.lattice import nearest, resampled

_LOG_ODDS_PER_LOOSENESS = 4.0  # The two ends of the scale are confidences of 98 % and 2 %.


def segment_auto(patch: Patch, request: LesionRequest, looks: Looks) -> Delineation:
    """Return the lesion that the looks found, on the patch of `looks.box`."""
    grid = patch.volume.grid
    # Only the voxels in the last view are worked on, so that a large box costs little more than a small one.
    window = grid.window_around(looks.close[-1].grid.corners_lps())
    near = replace(patch, volume=patch.volume.crop(window), inside=patch.inside[window])
    confidence = np.mean([resampled(look, near.volume.grid) for look in looks.close], axis=0).clip(0, 1) * near.inside
    likely = _meant(near, request, steered(near, request, confidence) > 0.5, confidence, looks)
    loosened = _loosened(likely, confidence, request.settings.looseness)
    contour = held_to_points(near, request, _filled(loosened), confidence)

    def on_patch(voxels: np.ndarray) -> np.ndarray:
        return Block(voxels, window, grid).on(tuple(slice(0, side) for side in grid.shape))

    levels, chain_contour = _chain_on(patch, request, looks)
    nothing = np.zeros(grid.shape, bool)
    rules = f"FHMC refined by a learned prior, v{WEIGHTS_VERSION}", "Avid part of the contour"
    answer = Delineation(nothing, nothing, *rules, levels, chain_contour, on_patch(confidence), learned_prior=True)
    if not contour.any():
        spots = likeliest_spot(patch, request, on_patch(confidence))
        return replace(answer, left_out=spots, flags=left_out_flags(spots, patch.volume.unit))
    whole, sureness = on_patch(contour), float(confidence[contour].max())
    contrast = contrast_of(patch, whole)
    if request.points and not request.confirmed and is_background(contrast, sureness):
        return replace(answer, unconfirmed=whole, flags=(UNCONFIRMED,))
    spots = uptake_left_out(patch, request, whole, contrast)
    flags = faint_flags(contrast, sureness)
    flags += doubt_flags(likely, confidence, resampled(looks.first, near.volume.grid) if request.box else confidence)
    flags += left_out_flags(spots, patch.volume.unit) + (() if request.box else runs_on_flags(contrast))
    return replace(answer, contour=whole, metabolic=_avid_part(whole, contrast), left_out=spots, flags=flags)


def _meant(
    patch: Patch, request: LesionRequest, likely: np.ndarray, confidence: np.ndarray, looks: Looks
) -> np.ndarray:
    """Return the parts that hold the reader's points and, with no seed, the one that the box frames if it is sure."""
    meant = parts_at(likely, patch.volume.grid, request.points)
    if request.seed is None and looks.first.voxels.max() >= SURE_AT_FIRST:
        framed = framed_part(likely, likely, patch.volume.grid, patch.box)
        meant |= framed & (confidence[framed].max(initial=0) >= SURE)
    return meant


def _loosened(likely: np.ndarray, confidence: np.ndarray, looseness: float) -> np.ndarray:
    """Move the outline to another level of confidence. This never makes a lesion appear or vanish."""
    if not (looseness and likely.any()):
        return likely
    level = expit(-_LOG_ODDS_PER_LOOSENESS * looseness)
    if looseness < 0:
        # The surest tenth always stays, since a small lesion is nowhere near certain.
        return likely & (confidence >= min(level, np.quantile(confidence[likely], 0.9)))
    labels, _ = ndimage.label(likely | (confidence >= level), ALL_NEIGHBOURS)
    return np.isin(labels, np.unique(labels[likely]))


def _filled(mask: np.ndarray) -> np.ndarray:
    """Take in whatever the mask encloses, such as a cold core."""
    filled, window = mask.copy(), bounding_window(mask)
    outside, _ = ndimage.label(np.pad(~mask[window], 1, constant_values=True))
    filled[window] = outside[1:-1, 1:-1, 1:-1] != outside[0, 0, 0]
    return filled


def _avid_part(contour: np.ndarray, contrast: Contrast) -> np.ndarray:
    avid = np.zeros_like(contour)
    avid[contrast.window] = contrast.avid
    return avid


def _chain_on(patch: Patch, request: LesionRequest, looks: Looks) -> tuple[np.ndarray, np.ndarray]:
    """Return the chain's level map and its own contour on the patch's voxels."""
    chain, settings = looks.chain, request.settings
    levels = np.rint(chain.voxels * (settings.fuzzy_levels + 1)).astype(np.uint8)
    contour, _ = chain_regions(levels, replace(patch, volume=chain), settings)
    levels, contour = (nearest(chain.like(each), patch.volume.grid) for each in (levels, contour))
    return levels * patch.inside, contour & patch.inside
