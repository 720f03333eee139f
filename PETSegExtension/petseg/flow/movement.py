"""Movement of the body between frames.

Water passes from blood to tissue, so no two frames look alike and none can serve as a reference. But in a body that
lies still, every voxel's curve is a mixture of a few kinds: blood, and tissues of several flows. Movement breaks that
at each edge in the image, and the shifts that mend it best are the movement.
"""

import numpy as np
from scipy import ndimage

from petseg.base.grid import Grid
from petseg.flow.model import Model

_SMOOTHING_MM, _SAMPLING_MM = 4.0, 7.0
_BROAD_MM = 20  # Broader patterns are taken off: they tell of an organ's uptake, not of its place.
_GRAIN_MM = 16  # Noise is alike within about this distance, once smoothed.
_FLOWS_ML_MIN_G = np.array([0.1, 0.6, 2.5])  # Fat and resting muscle; liver and resting heart; stress.
_ROUNDS, _SETTLED_MM = 15, 0.15
_LEAST_MISFIT = 0.15  # A few kinds of curve never fit exactly, so even a scan without noise is trusted only so far.
_USUAL_STEP_MM = 1.0
_LEAST_MM = 3.5  # A third of the blur. A smaller shift cannot be told from noise.
_SHARP_S = 75  # After this long, wall and blood are alike, and the error of a shift grows as a random walk does.


def unmoved(voxels: np.ndarray, grid: Grid, shifts_lps: np.ndarray) -> np.ndarray:
    """Return the frames with their movement undone. Linear interpolation would blur some more than others."""
    shifts = -shifts_lps @ np.linalg.inv(grid.steps_lps)
    return np.array([ndimage.shift(*each, order=3, mode="nearest") for each in zip(voxels, shifts, strict=True)])


def find_shifts(voxels: np.ndarray, grid: Grid, model: Model, region: np.ndarray) -> np.ndarray:
    """Return how far `region` lies in each frame from its place at the left heart's peak: all zeros if it lay still."""
    shifts, peak = _best_shifts(voxels, grid, model, region), model.blood[1].argmax()
    since_s = model.timing.middle_s - model.timing.middle_s[peak]
    first_shown = np.argmax(model.blood[0] > model.blood[0].max() / 2)
    shifts[:first_shown] = shifts[first_shown]
    drifts = shifts / np.sqrt(np.maximum(since_s / _SHARP_S, 1))[:, None]
    sizes_mm = np.linalg.norm(np.vstack([drifts, np.diff(shifts, axis=0)]), axis=1)
    return shifts if sizes_mm.max() > _LEAST_MM else np.zeros_like(shifts)


def _best_shifts(voxels: np.ndarray, grid: Grid, model: Model, region: np.ndarray) -> np.ndarray:
    """Fit all frames' shifts at once by Gauss-Newton steps, with a prior that most frames follow the one before."""
    frames, weights = len(voxels), (model.weights / model.weights.max()).astype(np.float32)
    kinds = np.vstack([model.blood, model.timing.tissue(model.blood[1], _FLOWS_ML_MIN_G)]) * weights
    explained = np.linalg.pinv(kinds) @ kinds
    unexplained, between = np.eye(frames) - explained, np.diff(np.eye(frames), axis=0)
    smooth = ndimage.gaussian_filter(voxels, (0, *(_SMOOTHING_MM / grid.spacing_mm))) * weights[:, None, None, None]
    smooth -= ndimage.gaussian_filter(smooth, (0, *(_BROAD_MM / grid.spacing_mm)))
    images = np.stack([smooth, *np.gradient(smooth, axis=(1, 2, 3))], axis=1)
    strides, index = np.round(_SAMPLING_MM / grid.spacing_mm).clip(1), np.argwhere(region)
    index, to_index = index[(index % strides == 0).all(axis=1)].T, np.linalg.inv(grid.steps_lps)
    samples_per_grain = _GRAIN_MM**3 / (1000 * grid.voxel_ml * strides.prod())
    free = np.repeat(np.arange(frames) != model.blood[1].argmax(), 3)
    shifts, usual_mm = np.zeros((frames, 3)), np.full(frames - 1, _LEAST_MM)
    for _ in range(_ROUNDS):
        pairs = zip(images, index + (shifts @ to_index)[:, :, None], strict=True)
        seen = np.array(
            [[ndimage.map_coordinates(one, at, order=1, mode="nearest") for one in four] for four, at in pairs]
        )
        # An organ whose curve is not quite among the kinds leaves a residue in its own shape, which is no movement.
        organs = np.linalg.qr(np.column_stack([(kinds @ seen[:, 0]).T, np.ones(index.shape[1])]))[0]
        rest, slopes = unexplained @ seen[:, 0], to_index @ np.tensordot(explained, seen[:, 1:], 1)
        rest, slopes = (each - each @ organs @ organs.T for each in (rest, slopes))
        noise = (rest**2).mean(axis=1).sum() / np.trace(unexplained)
        variance = max(noise, _LEAST_MISFIT**2 * (seen[:, 0] ** 2).mean()) * samples_per_grain
        flat, prior = slopes.reshape(3 * frames, -1), np.kron(between.T / usual_mm**2 @ between, np.eye(3))
        bend = flat @ flat.T * np.kron(unexplained, np.ones((3, 3))) / variance + prior
        downhill = -np.einsum("fav,fv->fa", slopes, rest).ravel() / variance - prior @ shifts.ravel()
        step = np.linalg.solve(bend[np.ix_(free, free)], downhill[free])
        shifts.ravel()[free] += step
        usual_mm = np.sqrt(_USUAL_STEP_MM * np.hypot(np.linalg.norm(between @ shifts, axis=1), 0.1))
        if np.abs(step).max() < _SETTLED_MM:
            break
    return shifts
