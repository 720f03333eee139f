"""Finding how far a patient lies from where they lay in an earlier scan."""

import numpy as np
from scipy import fft, ndimage

from petseg.base.block import bounding_window
from petseg.base.grid import Grid
from petseg.base.volume import Volume

_STEP_MM = 6.0  # About a scanner's resolution.
_ORGAN_SCALE_MM = 18.0  # Broader trends follow the field of view, not the anatomy.
_LEAST_CORRELATION = 0.3  # Unrelated scans of a body reach about half of this.


def shift_between(earlier: Volume, later: Volume) -> np.ndarray | None:
    """Return the translation in LPS millimetres that best lays one scan on the other, or None if none fits."""
    (first, first_grid), (second, second_grid) = _organ_pattern(earlier), _organ_pattern(later)
    size = [fft.next_fast_len(side, real=True) for side in np.add(first.shape, second.shape)]
    scores = fft.irfftn(fft.rfftn(second, size) * fft.rfftn(first, size).conj(), size)
    best = np.array(np.unravel_index(scores.argmax(), size))
    steps = np.where(best < second.shape, best, best - size)
    # Judge the fit where the scans overlap, since one may cover much more of the body.
    ours = first[tuple(slice(max(0, -step), side - step) for step, side in zip(steps, second.shape, strict=True))]
    theirs = second[tuple(slice(max(0, step), side + step) for step, side in zip(steps, first.shape, strict=True))]
    if not scores.max() > _LEAST_CORRELATION * np.linalg.norm(ours) * np.linalg.norm(theirs):
        return None
    below, above = (scores[tuple(((best + side * np.eye(3, dtype=int)) % size).T)] for side in (-1, 1))
    parabola_top = (above - below) / (2 * (2 * scores.max() - above - below))
    return second_grid.lps_of(steps + parabola_top) - first_grid.origin_lps


def _organ_pattern(volume: Volume) -> tuple[np.ndarray, Grid]:
    """Return the scan's band-passed uptake on a coarse axial grid, capped so that no hot spot leads."""
    corners = volume.grid.corners_lps()
    shape = tuple((np.ptp(corners, axis=0)[::-1] // _STEP_MM + 1).astype(int).tolist())
    grid = Grid.axial(shape, _STEP_MM, corners.min(axis=0))
    matrix, offset = volume.grid.index_map_from(grid)
    coarse = np.nan_to_num(ndimage.affine_transform(volume.voxels, matrix, offset, shape, np.float32, order=1))
    body = coarse >= coarse.mean()
    reach = round(2 * _ORGAN_SCALE_MM / _STEP_MM)  # Air farther from the body than this only costs time.
    window = tuple(
        slice(max(part.start - reach, 0), min(part.stop + reach, size))
        for part, size in zip(bounding_window(body), shape, strict=True)
    )
    coarse, grid = np.clip(coarse[window], 0, np.percentile(coarse[body], 90)), grid.crop(window)
    return ndimage.gaussian_filter(coarse, 1) - ndimage.gaussian_filter(coarse, _ORGAN_SCALE_MM / _STEP_MM), grid
