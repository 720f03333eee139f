"""From factors to named curves in the image's unit.

A factorisation fixes neither a factor's scale nor how much blood its tissue curve holds. So the factor images only
say where each curve is to be read, and the wall's curve is then freed of blood and of partial volume.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from petseg.base.errors import Flag, InputError
from petseg.base.volume import Frames
from petseg.dynamic.factors import factor_images, non_negative_shares
from petseg.dynamic.settings import CARDIAC
from petseg.dynamic.spill_over import wall_scale, without_blood

_SMOOTHING_MM, _DEPTH_SCALE_MM = 2.5, 8
_CORE_ML = 20  # The depths of an atrium and a ventricle, out of reach of the scanner's blur.
_WALL_ML, _WALL_REACH_MM = 60, 14  # Half of the left ventricle's wall, which is about 10 mm thick.
_NORMAL_HEART_ML = 600  # In a smaller mask, those volumes shrink in proportion.
_WORST_MISFIT = 0.15
_LEAST_SHARE_OF_HEART = 0.05  # Each side of the heart, and the wall, is a sixth to a third of it.
_LEAST_LIKENESS_GAP = 0.1  # Two ventricles' curves differ by more than this share of their size.
_DOUBTFUL = Flag(
    "doubtful_separation",
    "The curves do not look like a bolus passing through a heart, so their names and scale may be wrong; "
    "check the mask's place and that the frames cover the first pass.",
)


@dataclass(frozen=True, eq=False)
class Components:
    names: tuple[str, ...]
    curves: np.ndarray
    """[component, frame], in the image's unit."""
    shares: np.ndarray
    """[component, k, j, i]: how much of each voxel a component fills."""
    flags: tuple[Flag, ...]


class _Voxels:
    """The masked voxels' curves, one to a row, and ways to choose among them."""

    def __init__(self, frames: Frames, heart: np.ndarray, mask: np.ndarray, duration_s: np.ndarray) -> None:
        self.grid, self.mask = frames.grid, mask
        self.per_ml = min(1 / self.grid.voxel_ml, heart.sum() / _NORMAL_HEART_ML)
        self.raw = frames.voxels[:, mask].T.astype(float)
        level = self.raw.clip(0).mean(axis=0)
        if self.raw.sum() <= 0 or not np.ptp(self.raw, axis=0).any():
            raise InputError("The scan is blank or uniform within the mask, so there is nothing to separate.")
        lost = np.flatnonzero(~self.raw.any(axis=0) & (np.maximum.accumulate(level) > 0.1 * level.max()))
        if lost.size:
            raise InputError(f"Frame {lost[0] + 1} is blank within the mask, although the tracer has arrived by then.")
        # Counting noise has a variance of activity over duration. The floor keeps empty frames from ruling the fit.
        self.weights = np.sqrt(duration_s / (level + 0.1 * level.max()) / level.max())
        smooth = ndimage.gaussian_filter(frames.voxels, (0, *(_SMOOTHING_MM / self.grid.spacing_mm)))
        self.smooth = smooth[:, mask].T.astype(float)

    def image(self, values: np.ndarray) -> np.ndarray:
        image = np.zeros(self.mask.shape, np.float32)
        image[self.mask] = values
        return image

    def strongest(self, strength: np.ndarray, among: np.ndarray, volume_ml: float) -> np.ndarray:
        candidates = np.flatnonzero(among)
        return candidates[np.argsort(strength[candidates])[-max(1, round(volume_ml * self.per_ml)) :]]

    def core_curve(self, factor: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return the mean curve in a factor's depths. Its highest voxels would be those that noise has raised."""
        top, peaks = self.strongest(factor, among, _CORE_ML), self.smooth.max(axis=1)
        # Under stress the wall's curve resembles the ventricle's, but it peaks at little over half the height.
        region = self.image((factor > factor[top].mean() / 2) & (peaks > 0.7 * peaks[top].mean()))
        depth = ndimage.gaussian_filter(region, _DEPTH_SCALE_MM / self.grid.spacing_mm, mode="constant")[self.mask]
        return self.raw[self.strongest(depth, among, _CORE_ML)].mean(axis=0)

    def amounts(self, curves: np.ndarray, frames: slice = np.s_[:]) -> np.ndarray:
        return np.linalg.lstsq((curves * self.weights).T[frames], (self.smooth * self.weights).T[frames])[0]


def separate(frames: Frames, heart: np.ndarray, mask: np.ndarray, count: int) -> Components:
    """Separate the voxels of `mask`, which is `heart` with its margin. The frames must have their times."""
    start_s, duration_s = frames.start_s, frames.duration_s
    assert start_s is not None and duration_s is not None
    voxels, inner = _Voxels(frames, heart, mask, duration_s), heart[mask]
    factors = factor_images(voxels.smooth, voxels.weights, count)
    blood = np.array([voxels.core_curve(factor, inner) for factor in factors[:2]])
    crests = (blood - blood.max(axis=1, keepdims=True) / 2).clip(0) * duration_s
    if crests[0] @ start_s * crests[1].sum() > crests[1] @ start_s * crests[0].sum():
        blood = blood[::-1]  # The right ventricle fills first.

    # What blood cannot explain is tissue, and the tissue that lines the left ventricle is myocardium.
    amounts = voxels.amounts(blood)
    beyond_blood = (voxels.smooth - amounts.T @ blood) * voxels.weights
    cavity = voxels.image(amounts[1]) > min(0.7, 0.9 * amounts[1, inner].max())
    lining = inner & (ndimage.distance_transform_edt(~cavity, frames.grid.spacing_mm)[mask] < _WALL_REACH_MM)
    if not lining.any():
        raise InputError("No left ventricle shows within the mask; check the mask's place.")
    wall = voxels.strongest(beyond_blood @ beyond_blood[lining].sum(axis=0), lining, _WALL_ML)
    tissue, misfit = without_blood(voxels.raw[wall].mean(axis=0), blood, start_s, duration_s, voxels.weights)
    scale = wall_scale(*(voxels.amounts(np.vstack([blood, tissue]), np.s_[n::2])[:, lining] for n in (0, 1)))

    others = sorted(factors[2:], key=lambda factor: factor[wall].sum() / (factor.sum() or 1))[:-1]
    curves = np.vstack([blood, tissue * (scale or 1), *(voxels.core_curve(factor, mask[mask]) for factor in others)])
    shares = non_negative_shares(voxels.raw * voxels.weights, curves * voxels.weights).T
    is_bolus = (blood.max(axis=1) > 2 * blood[:, -1]).all()
    distinct = np.linalg.norm(np.diff(blood / (np.linalg.norm(blood, axis=1)[:, None] + 1e-300), axis=0))
    fills_heart = ((shares[:3, inner] > 0.5).mean(axis=1) > _LEAST_SHARE_OF_HEART).all()
    sound = scale and fills_heart and misfit < _WORST_MISFIT and is_bolus and distinct > _LEAST_LIKENESS_GAP
    names = (*CARDIAC, *(f"other {number}" for number in range(1, len(others) + 1)))
    return Components(names, curves, np.array([voxels.image(share) for share in shares]), () if sound else (_DOUBTFUL,))
