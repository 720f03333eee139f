"""Choosing one connected part of a mask. Voxels connect through faces, edges and corners, as in the paper."""

import numpy as np
from scipy import ndimage

from petseg.lesion.patch import Patch

ALL_NEIGHBOURS = np.ones((3, 3, 3), bool)


def part_at(mask: np.ndarray, index: tuple[int, ...]) -> np.ndarray:
    """Return the part that holds a voxel; it is empty if the voxel is not in the mask."""
    labels, _ = ndimage.label(mask, ALL_NEIGHBOURS)
    return mask & (labels == labels[index])


def framed_part(mask: np.ndarray, core: np.ndarray, patch: Patch) -> np.ndarray:
    """Return the part that the box frames: the one with most `core` voxels, counted less towards the box's faces.

    So neither a hot speck of noise nor an organ that reaches in from outside is taken for the lesion.
    """
    labels, _ = ndimage.label(mask, ALL_NEIGHBOURS)
    voters = np.nonzero(mask & core if core.any() else mask)
    if not voters[0].size:
        return np.zeros_like(mask)
    fractions = patch.box.fractions(patch.volume.grid.lps_of(np.transpose(voters)))
    # A Gaussian whose ±3 deviations span the box.
    weights = np.exp(-0.5 * ((6 * fractions) ** 2).sum(axis=1))
    return labels == np.bincount(labels[voters], weights).argmax()
