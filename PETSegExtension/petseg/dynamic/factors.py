"""Non-negative factor analysis of voxels' curves, by scikit-learn. Arrays have one row of frames for each voxel."""

import math
import warnings
from importlib.util import find_spec

import numpy as np

from petseg.base.errors import InputError

_PUREST_SHARE = 0.005
_MAX_ITERATIONS = 200
_BLOOD_FACTORS = 2
_MOST_FITTED = 40_000  # A large heart in voxels of 3.5 mm. Finer ones, below the resolution, say nothing new.


def has_scikit_learn() -> bool:
    return find_spec("sklearn") is not None


def purest_curves(voxels: np.ndarray, count: int) -> np.ndarray:
    """Return corners of the cloud of curves: each is the mean of the voxels that the earlier ones explain least.

    The first two are the bolus in the right and the left heart. Later ones are sought among the lower half of the
    peaks, or the aorta, a second behind the ventricle, would take a place.
    """
    residual, peaks = voxels.copy(), voxels.max(axis=1)
    corners: list[np.ndarray] = []
    for found in range(count):
        if found == _BLOOD_FACTORS:
            residual[peaks > max(corners[-1].max() / 2, np.median(peaks))] = 0
        furthest = residual[np.linalg.norm(residual, axis=1).argmax()]
        group = np.argsort(residual @ furthest)[-max(1, round(_PUREST_SHARE * len(voxels))) :]
        corners.append(voxels[group].mean(axis=0))
        direction = residual[group].mean(axis=0)
        residual -= np.outer(residual @ direction, direction) / (direction @ direction or 1)
    return np.array(corners)


def _factorised(voxels: np.ndarray, curves: np.ndarray, shares: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return shares and curves. The curves are refined only if there are shares to start from."""
    from sklearn.decomposition import non_negative_factorization
    from sklearn.exceptions import ConvergenceWarning

    if not (curves > 0).any() or (shares is not None and not shares.any()):
        raise InputError("The scan shows no activity within the mask, so there is nothing to separate.")
    # The cost is nearly flat along the mixtures that a factorisation cannot tell apart, so it need not converge.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return non_negative_factorization(
            voxels.clip(0), shares, curves.clip(0), init="custom", update_H=shares is not None, max_iter=_MAX_ITERATIONS
        )[:2]


def non_negative_shares(voxels: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Return the non-negative amount of each curve in each voxel that fits best."""
    return _factorised(voxels, curves, None)[0]


def factor_images(voxels: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Return how strong each factor is in each voxel, one row for each factor. The two blood factors come first."""
    # Corners are sought unweighted: weights play down the bolus, and a stressed wall would then outrank blood.
    weighted, curves = voxels * weights, purest_curves(voxels, count) * weights
    sample = weighted[:: math.ceil(len(weighted) / _MOST_FITTED)]
    shares, curves = _factorised(sample, curves, non_negative_shares(sample, curves))
    return (shares if len(sample) == len(weighted) else non_negative_shares(weighted, curves)).T
