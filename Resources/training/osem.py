"""Slice-by-slice OSEM of a patch, which gives true reconstruction noise and the slow convergence of small lesions."""

import numpy as np
from numpy.random import Generator
from scipy import sparse

_SUBSETS = 16
_ANGLES_PER_SUBSET = 3
_NOISE_GAIN = 0.4  # Measured: the voxels' deviation per unit of that which averaging the projections would leave.


def _projector(rows: int, columns: int, angles: np.ndarray) -> sparse.csr_array:
    """Return the matrix from a slice's voxels to one row of voxel-wide bins for each angle."""
    bins = int(np.hypot(rows, columns)) + 3
    j, i = (index.reshape(-1, 1) - index.mean() for index in np.indices((rows, columns)))
    lower, share = np.divmod(j * np.cos(angles) + i * np.sin(angles) + bins / 2 - 0.5, 1)
    lower = lower.astype(np.int32) + bins * np.arange(len(angles), dtype=np.int32)
    weights, places = np.hstack([1 - share, share], dtype=np.float32), np.hstack([lower, lower + 1])
    starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
    return sparse.csc_array((weights.ravel(), places.ravel(), starts), (bins * len(angles), rows * columns)).tocsr()


def reconstruct(rng: Generator, activity: np.ndarray, voxel_mm: float, level: float, noise: float) -> np.ndarray:
    """Project, count and reconstruct. Tissue of uptake `level` comes out varying by very roughly the share `noise`."""
    slices, rows, columns = activity.shape
    truth = np.ascontiguousarray(activity.reshape(slices, -1).T)
    # The rest of the body, scatter and randoms add to every line. Time of flight shortens that path.
    outside = level * rng.uniform(30, 350) / voxel_mm
    line = outside + level * (rows + columns) / 2
    variance_per_unit = (noise * level / _NOISE_GAIN) ** 2 * _SUBSETS * _ANGLES_PER_SUBSET / line
    oblong, turn = rng.uniform(0, 0.9), rng.uniform(0, np.pi)
    subsets = []
    for subset in np.arange(_SUBSETS) * 7 % _SUBSETS:  # Each subset looks from well away from the last.
        angles = turn + np.pi * (np.arange(_ANGLES_PER_SUBSET) + subset / _SUBSETS) / _ANGLES_PER_SUBSET
        forward = _projector(rows, columns, angles)
        lines = forward @ truth + outside
        attenuation = np.repeat(np.exp(oblong * np.cos(2 * angles)), len(lines) // len(angles))[:, None]
        counts = lines + np.sqrt(lines * variance_per_unit * attenuation) * rng.standard_normal(lines.shape, np.float32)
        subsets.append((forward, forward.T, counts.clip(0).astype(np.float32)))
    estimate = np.full_like(truth, np.median(truth) + 0.1 * level)
    for update in range(rng.integers(20, 72)):
        forward, back, counts = subsets[update % _SUBSETS]
        estimate *= back @ (counts / (_ANGLES_PER_SUBSET * (forward @ estimate + outside)))
    return np.ascontiguousarray(estimate.T).reshape(activity.shape)
