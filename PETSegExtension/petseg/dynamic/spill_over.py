"""How much blood is mixed into the wall's curve, and how much of a voxel the wall fills."""

import numpy as np
from scipy import optimize

_WASHOUT_PER_S = np.r_[0, np.geomspace(0.002, 0.12, 40)]  # Up to a flow of 6.5 ml/min/ml.
_STEPS_PER_FRAME = 8
_MEETING_BLOOD_SHARE = (0.25, 0.6)


def without_blood(
    wall: np.ndarray, blood: np.ndarray, start_s: np.ndarray, duration_s: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the wall's measured curve less the right and left `blood` in it, and the relative misfit.

    Tissue can only gather what arterial blood has brought, so the wall is fitted as both blood curves plus one
    tissue compartment. Only the two amounts of blood are kept from the fit.
    """
    times = (start_s[:, None] + duration_s[:, None] * (np.arange(_STEPS_PER_FRAME) + 0.5) / _STEPS_PER_FRAME).ravel()
    brought = np.interp(times, start_s + duration_s / 2, blood[1]) * np.gradient(times)
    lag = times[::2, None] + np.diff(times)[::2, None] / 2 - times
    fits = []
    for washout in _WASHOUT_PER_S:
        held = np.where(lag > 0, np.exp(-washout * lag.clip(0)), 0) @ brought
        design = np.vstack([blood, held.reshape(len(wall), -1).mean(axis=1)])
        fits.append(optimize.nnls((design * weights).T, wall * weights))
    amounts, misfit = min(fits, key=lambda fit: fit[1])
    tissue = wall - amounts[:2] @ blood
    return tissue, misfit / float(np.linalg.norm(tissue * weights) or 1)


def wall_scale(even: np.ndarray, odd: np.ndarray) -> float | None:
    """Return the factor on the wall's curve that makes wall and blood fill the voxels where they meet.

    The wall is too thin to hold a pure voxel. The arguments are the amounts of right blood, left blood and wall, from
    alternate frames. One half chooses the voxels and the other measures them, or noise would raise the factor.
    """
    wall = room = 0.0
    for choosing, measured in ((even, odd), (odd, even)):
        blood = choosing[:2].sum(axis=0)
        meeting = (blood > _MEETING_BLOOD_SHARE[0]) & (blood < _MEETING_BLOOD_SHARE[1]) & (choosing[2] > 0.7)
        wall += measured[2, meeting].sum()
        room += (1 - measured[:2, meeting].sum(axis=0)).sum()
    return float(wall / room) if min(wall, room) > 0 else None
