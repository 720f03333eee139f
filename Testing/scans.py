"""Small scans, and ways of storing them, that many tests share."""

from dataclasses import replace
from itertools import permutations

import numpy as np
from hypothesis import strategies as st

from petseg import Grid, Volume
from petseg.phantoms.lesion import ellipsoid
from petseg.phantoms.scanner import scanned

storages = st.tuples(st.sampled_from(list(permutations(range(3)))), st.tuples(*[st.booleans()] * 3))


def stored_as(volume, storage):
    """The same image in the patient, with its axes in another order and direction."""
    order, flips = storage
    voxels, steps = volume.voxels.transpose(order), volume.grid.steps_lps[list(order)]
    origin = volume.grid.origin_lps.copy()
    for axis in np.flatnonzero(flips):
        origin += steps[axis] * (voxels.shape[axis] - 1)
        voxels, steps[axis] = np.flip(voxels, axis), -steps[axis]
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([*steps[::-1], origin])
    return replace(volume, voxels=voxels.copy(), grid=Grid(voxels.shape, matrix))


def spheres(*balls, spacing_mm=3.0, shape=(36, 36, 48), noise=0.1, seed=0):
    """A scan in SUV with a background of 1, and each ball's true mask. A ball is (centre, diameter, SUV)."""
    grid = Grid.axial(shape, spacing_mm)
    activity, shares = np.ones(shape), [ellipsoid(grid, center, diameter / 2) for center, diameter, _ in balls]
    for share, (_, _, suv) in zip(shares, balls, strict=True):
        activity += share * (suv - activity)
    voxels = scanned(activity, grid, fwhm_mm=6, noise=noise, seed=seed)
    return Volume(voxels, grid, "SUVbw"), [share > 0.5 for share in shares]


def dice(mask, truth):
    return 2 * np.count_nonzero((mask > 0) & (truth > 0)) / (np.count_nonzero(mask) + np.count_nonzero(truth))


def places(block):
    """The set of a mask's voxel centres in the patient."""
    return set(map(tuple, block.points_lps().round(3).tolist()))
