"""What bounds the heart where no lung shows its edge: the chest wall, the spine and the diaphragm."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from petseg.base.grid import Grid
from petseg.thorax.lungs import Chest

_SPINE_DEPTH_MM = 62  # From the back of the lungs to the left atrium: canal, vertebral body and oesophagus.
_SPINE_DEPTH_SHARE = 0.38  # The same, as a share of the lungs' depth. The two are averaged.
_STERNUM_REACH_MM = 60


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Fields and levels on the chest's grid. Levels are LPS coordinates."""

    chest: Chest
    air_excess: np.ndarray
    """Positive in lung or gas and negative in tissue, so that its zero places an edge within a voxel."""
    wall_depth_mm: np.ndarray
    """How far a voxel is behind the inner face of the chest's front wall."""
    spine_y: np.ndarray
    """For each slice, the furthest back that the heart reaches."""
    diaphragm_z: float | None
    """Where the lungs have lost half their section, or None if that is below the image."""
    lung_floor_lps: np.ndarray
    """Points on the undersides of the lungs."""

    @property
    def grid(self) -> Grid:
        return self.chest.smooth.grid


def axes_lps(grid: Grid) -> tuple[np.ndarray, ...]:
    """Return the z of each slice, the y of each row and the x of each column of an axial grid."""
    return tuple(grid.origin_lps[2 - n] + grid.spacing_mm[n] * np.arange(grid.shape[n]) for n in range(3))


def first_fall(profile: np.ndarray, level: float) -> float | None:
    """Return the fractional index at which a profile that starts above the level first falls below it."""
    below = np.flatnonzero(profile < level)
    if not below.size or below[0] == 0:
        return None
    before, after = profile[below[0] - 1 : below[0] + 1]
    return float(below[0] - (level - after) / (before - after))


def find_landmarks(chest: Chest) -> Landmarks:
    grid, lungs = chest.smooth.grid, chest.lungs
    excess = chest.lung_threshold - chest.smooth.voxels
    lowest = np.argwhere(lungs[1:] & (lungs.cumsum(axis=0, dtype=np.uint16)[:-1] == 0)) + np.array([0.5, 0, 0])
    return Landmarks(
        chest,
        np.where(ndimage.binary_dilation(lungs | chest.gas), excess, -np.abs(excess)),
        _wall_depth_mm(chest),
        _spine_y(lungs, grid),
        _diaphragm_z(chest),
        grid.lps_of(lowest),
    )


def _diaphragm_z(chest: Chest) -> float | None:
    levels = []
    for side in np.split(chest.lungs, [chest.midline], axis=2):
        area = side.sum(axis=(1, 2))
        if (drop := first_fall(area[area.argmax() :: -1], area.max() / 2)) is not None:
            levels.append(area.argmax() - drop)
    if not levels:
        return None
    # The two domes are seldom far apart, so one that is out of view is just below the image.
    return float(chest.smooth.grid.lps_of((np.mean([*levels, -2][:2]), 0, 0))[2])


def _wall_depth_mm(chest: Chest) -> np.ndarray:
    """Take the wall to be as thick as the least depth of lung under the skin near the sternum."""
    _, row_mm, column_mm = chest.smooth.grid.spacing_mm
    rows, columns = np.arange(chest.body.shape[1])[:, None], np.arange(chest.body.shape[2])
    depth = (rows - chest.body.argmax(axis=1)[:, None]) * chest.body.max(axis=1)[:, None] * np.float32(row_mm)
    from_midline = np.abs(columns - chest.midline) * column_mm
    near = from_midline <= max(_STERNUM_REACH_MM, from_midline[chest.lungs.any(axis=(0, 1))].min())
    least = np.where(chest.lungs & near, depth, np.inf).min(axis=(1, 2))
    thickness = np.percentile(least[np.isfinite(least)], 25) - row_mm / 2
    return ndimage.gaussian_filter((depth - thickness).astype(np.float32), (1, 0, 1))


def _spine_y(lungs: np.ndarray, grid: Grid) -> np.ndarray:
    area = lungs.sum(axis=(1, 2))
    full = np.flatnonzero(area > area.max() / 2)
    rows, y = lungs[full].max(axis=2), axes_lps(grid)[1]
    front, back = y[rows.argmax(axis=1)], y[-1 - rows[:, ::-1].argmax(axis=1)] + grid.spacing_mm[1] / 2
    depth_mm = (_SPINE_DEPTH_MM + _SPINE_DEPTH_SHARE * (back - front).max()) / 2
    return ndimage.uniform_filter1d(np.interp(np.arange(len(lungs)), full, back), 5) - depth_mm
