"""Hot spots inside an organ's label that do not look like the organ. They overrule the network."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from petseg.base.block import bounding_window
from petseg.base.volume import Volume
from petseg.lesion.regions import dilated
from petseg.organs.disease import looks_like_psma
from petseg.organs.labels import NormalOrgan
from petseg.organs.layout import BodyLayout
from petseg.organs.ventricle import bulges

FOCAL = 1.5  # Times an even organ's own uptake: from here PERCIST measures a lesion in the liver.
_HILL, _FOOT = 0.65, 0.4  # Shares of a peak: what makes up its hill, and what is kept with it.
_MOST_PEAKS = 40
_MARGIN_MM = 24.0
_LIKELY_LESION = 0.15  # The network's mean probability over a hill.
_LEAST_MYOCARDIUM_ML = 20.0  # Less than any one wall of the left ventricle.
_FAIR_BRAIN_ML = 200.0  # Less is mostly its blurred underside, which does not show the cortex's level.
_PELVIS_ML, _CALYX_ML = 14.0, 6.0  # Urine at the kidney's middle, and elsewhere in it.
_PELVIS_REACH_MM = 30.0
_WIDEST_BLUR_MM = 4.5  # A deviation: 10.6 mm at half maximum.
_BLUR_GAIN = 2.5  # A cut-off edge blurs to half its height, and the flank below the cut is lost too.
_URINE = 1 / 3  # Of the bladder's upper level. Partial volume lowers a thin corner about this far.


@dataclass(frozen=True, eq=False)
class _Hill:
    voxels: np.ndarray
    peak: float
    summit: tuple[int, ...]
    volume_ml: float


def too_hot_for_even_organ(values: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """Tell which voxels of the liver or the spleen stand out from it by more than its noise."""
    median = np.median(smooth)
    noise, smooth_noise = (np.quantile(each, 0.84) - np.median(each) for each in (values, smooth))
    limit = np.clip(median + 4 * smooth_noise, 1.3 * median, FOCAL * median)
    return (smooth > limit) | (values > FOCAL * median + 2 * noise)


def foreign_foci(uptake: Volume, labels: np.ndarray, lesion: np.ndarray, layout: BodyLayout) -> np.ndarray:
    """Return the hills that the network half suspects, or whose size, place or height does not fit their organ."""
    foreign, margin = np.zeros(labels.shape, bool), np.ceil(_MARGIN_MM / uptake.grid.spacing_mm).astype(int)
    for organ in set(NormalOrgan) - {NormalOrgan.LIVER, NormalOrgan.SPLEEN}:
        if not (whole := labels == organ).any():
            continue
        spans = zip(bounding_window(whole), margin, labels.shape, strict=True)
        window = tuple(slice(max(at.start - more, 0), min(at.stop + more, size)) for at, more, size in spans)
        near, inside = uptake.crop(window), whole[window]
        is_foreign = _rule(organ, near, inside, layout)
        if organ == NormalOrgan.HEART:
            foreign[window] |= bulges(near, inside, layout.blood)
        if organ == NormalOrgan.BLADDER:
            foreign[window] |= _more_than_blur(near, inside, layout.blood)
        for hill in _hills(near, inside, FOCAL * layout.blood):
            is_cortex = organ == NormalOrgan.BRAIN and hill.volume_ml > _FAIR_BRAIN_ML
            if (lesion[window][hill.voxels].mean() > _LIKELY_LESION and not is_cortex) or is_foreign(hill):
                foreign[window] |= dilated(hill.voxels) & (near.voxels >= _FOOT * hill.peak)
    return foreign


def _more_than_blur(uptake: Volume, bladder: np.ndarray, blood: float) -> np.ndarray:
    """Return uptake that is too cool to be the bladder's urine, and too hot to be its blur."""
    values = uptake.voxels
    urine = values >= _URINE * np.quantile(values[bladder], 0.95)
    blur = ndimage.gaussian_filter(values * urine, _WIDEST_BLUR_MM / uptake.grid.spacing_mm)
    beyond = ~urine & (values > _BLUR_GAIN * blur + 2 * blood)
    return dilated(beyond) & ~urine & (values > blur + blood)


def _hills(uptake: Volume, inside: np.ndarray, least: float) -> Iterator[_Hill]:
    """Yield, from the highest, each peak in an organ whose hill holds no higher one."""
    values = uptake.voxels
    summits = np.argwhere(inside & (values > least) & (values == ndimage.maximum_filter(values, 3)))
    seen = np.zeros_like(inside)
    for summit in map(tuple, summits[np.argsort(-values[tuple(summits.T)], kind="stable")][:_MOST_PEAKS]):
        if not seen[summit]:
            pieces, _ = ndimage.label(values >= _HILL * values[summit])
            seen |= (hill := pieces == pieces[summit])
            if values[hill].max() == values[summit]:
                yield _Hill(hill, float(values[summit]), summit, np.count_nonzero(hill) * uptake.grid.voxel_ml)


def _rule(organ: NormalOrgan, uptake: Volume, inside: np.ndarray, layout: BodyLayout) -> Callable[[_Hill], bool]:
    values = uptake.voxels[inside]
    if organ == NormalOrgan.HEART:
        return lambda hill: hill.peak > 2 * layout.blood and hill.volume_ml < _LEAST_MYOCARDIUM_ML
    if organ == NormalOrgan.BLADDER:  # Urine mixes, so the bladder is one hill, which fills much of it.
        return lambda hill: hill.voxels[inside].mean() < 0.15
    if organ == NormalOrgan.BRAIN and values.size * uptake.grid.voxel_ml > _FAIR_BRAIN_ML:
        return lambda hill: hill.peak > 1.7 * np.quantile(values, 0.85)
    if organ == NormalOrgan.STOMACH:
        return lambda hill: hill.peak > 3 * layout.blood
    if organ == NormalOrgan.KIDNEYS and looks_like_psma(layout):  # Its urine is seldom much hotter than its tissue.
        return lambda hill: hill.peak > 1.4 * np.quantile(values, 0.85)
    if organ == NormalOrgan.KIDNEYS:
        points = uptake.grid.lps_of(np.argwhere(inside))
        return lambda hill: hill.peak > 2 * np.median(values) and not _may_be_urine(hill, uptake, points)
    return lambda _hill: False


def _may_be_urine(hill: _Hill, uptake: Volume, kidneys_lps: np.ndarray) -> bool:
    summit = uptake.grid.lps_of(hill.summit)
    own = kidneys_lps[abs(kidneys_lps[:, 0] - summit[0]) < 60]  # The other kidney is farther to the side than this.
    is_central = np.linalg.norm(own.mean(axis=0) - summit) < _PELVIS_REACH_MM
    return hill.volume_ml < (_PELVIS_ML if is_central else _CALYX_ML)
