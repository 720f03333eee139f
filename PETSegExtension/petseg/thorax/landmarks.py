"""What bounds the heart where no lung shows its edge: the chest wall, the spine and the diaphragm."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from petseg.base.grid import Grid
from petseg.thorax.lungs import IN_PLANE, Chest, gap_voxels

_SPINE_DEPTH_MM = 62  # From the back of the lungs to the left atrium: canal, vertebral body and oesophagus.
_SPINE_DEPTH_SHARE = 0.38  # The same, as a share of the lungs' depth. The two are averaged.
_STERNUM_REACH_MM = 60
_THINNEST_BACK_MM, _TYPICAL_LUNG_DEPTH_MM = 8, 175
_THICKER_BACK_MM = 25  # The wall behind the lungs is at most this much thicker than that in front.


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
    spine_x: float
    apex_side: int
    """1 for the left, or -1 in a mirrored body or image."""
    diaphragm_z: float | None
    lung_floor_lps: np.ndarray
    """Points on the undersides of the lungs."""

    @property
    def grid(self) -> Grid:
        return self.chest.smooth.grid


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
    wall_mm, wall_depth_mm = _front_wall(chest)
    return Landmarks(
        chest,
        np.where(ndimage.binary_dilation(lungs | chest.gas), excess, -np.abs(excess)),
        wall_depth_mm,
        _spine_y(chest, wall_mm),
        *_spine_x_and_apex_side(chest),
        diaphragm_level(chest),
        grid.lps_of(lowest),
    )


def diaphragm_level(chest: Chest) -> float | None:
    """Return the z at which the lungs have lost half their section, or None if that is below the image."""
    levels = []
    for area in chest.sections:
        if (drop := first_fall(area[area.argmax() :: -1], area.max() / 2)) is not None:
            levels.append(area.argmax() - drop)
    if not levels:
        return None
    # The two domes are seldom far apart, so one that is out of view is just below the image.
    return float(chest.smooth.grid.lps_of((np.mean([*levels, -2][:2]), 0, 0))[2])


def _front_wall(chest: Chest) -> tuple[float, np.ndarray]:
    """Return the wall's thickness, which is the least depth of lung near the sternum, and the depth behind it."""
    _, row_mm, column_mm = chest.smooth.grid.spacing_mm
    rows, columns = np.arange(chest.body.shape[1])[:, None], np.arange(chest.body.shape[2])
    depth = (rows - chest.body.argmax(axis=1)[:, None]) * chest.body.max(axis=1)[:, None] * np.float32(row_mm)
    from_midline = np.abs(columns - chest.midline) * column_mm
    near = from_midline <= max(_STERNUM_REACH_MM, from_midline[chest.lungs.any(axis=(0, 1))].min())
    least = np.where(chest.lungs & near, depth, np.inf).min(axis=(1, 2))
    thickness = np.percentile(least[np.isfinite(least)], 25) - row_mm / 2
    return float(thickness), ndimage.gaussian_filter((depth - thickness).astype(np.float32), (1, 0, 1))


def _spine_x_and_apex_side(chest: Chest) -> tuple[float, int]:
    """The spine lies midway between the lungs' backs, and midway between their outer walls.

    Fluid misleads the first sign and a cut field of view the second, so both must agree that an apex is on the right.
    """
    right, left = gap_voxels(chest.lungs, chest.midline)
    level = chest.full_slices[:, None] & np.isfinite(right)
    level = level if level.any() else np.isfinite(right)
    rows, middles = np.nonzero(level)[1], chest.midline + ((left - right) / 2)[level]
    spines = (
        np.median(middles[rows >= np.percentile(rows, 70)]),
        np.flatnonzero(chest.lungs.any(axis=(0, 1)))[[0, -1]].mean(),
    )
    side = -1 if middles[rows <= np.median(rows)].mean() < min(spines) - 1 else 1
    return float(chest.smooth.grid.lps_of((0, 0, min(spines) if side > 0 else max(spines)))[0]), side


def _spine_y(chest: Chest, wall_mm: float) -> np.ndarray:
    lungs, grid = chest.lungs, chest.smooth.grid
    area = lungs.sum(axis=(1, 2))
    full = np.flatnonzero(area > area.max() / 2)
    rows, y = lungs[full].max(axis=2), grid.axes_lps()[1]
    front, back = y[rows.argmax(axis=1)], y[-1 - rows[:, ::-1].argmax(axis=1)] + grid.spacing_mm[1] / 2
    # Pleural fluid or collapsed lung may fill the back of the chest, which the skin then places.
    solid = ndimage.binary_erosion(chest.smooth.voxels[full] > 0.8 * chest.soft_level, IN_PLANE, 2)
    last = y[-1 - solid[:, ::-1].argmax(axis=1)] + 2 * grid.spacing_mm[1]
    skin = np.percentile(np.where(solid.any(axis=1), last, y[0])[:, lungs.any(axis=(0, 1))], 75, axis=1)
    behind_mm = np.median(skin - back)
    back += max(0, behind_mm - wall_mm - _THICKER_BACK_MM)
    if behind_mm < _THINNEST_BACK_MM:  # The field of view has cut the lungs' backs off.
        back += max(0, _TYPICAL_LUNG_DEPTH_MM - (back - front).max())
    depth_mm = (_SPINE_DEPTH_MM + _SPINE_DEPTH_SHARE * (back - front).max()) / 2
    return ndimage.uniform_filter1d(np.interp(np.arange(len(lungs)), full, back), 5) - depth_mm
