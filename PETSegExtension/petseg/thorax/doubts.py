"""Signs that a heart should not be taken on trust."""

from collections.abc import Iterator

import numpy as np

from petseg.base.errors import Flag
from petseg.base.surface import Surface
from petseg.thorax.landmarks import Landmarks
from petseg.thorax.lungs import Chest, gap_voxels
from petseg.thorax.working_grid import sampled

_ADULT_HEART_ML = (250, 1800)
_CUT_SECTION_CM2 = 15  # More than the great vessels, which may well leave the image.
_STEEPEST_LUNG_CHANGE = 0.6  # Of a lung's largest section, from one slice to the next. A dome takes several.
BESIDE_MM, _LEAST_SHARE_BESIDE_LUNG = 8, 0.65  # Lung lines four fifths or more of each side of a heart.
_MOST_UPWARD_WIDENING_MM = 10  # The gap between the lungs narrows upwards, by 15 to 60 mm.
_MOST_BACKWARD_WIDENING_MM = 35  # It narrows backwards too, unless fluid lies there or the heart is slim.
UNMEASURED = Flag("unmeasured_voxels", "Some voxels at the heart are not numbers, so check the outline there.")


def doubts(landmarks: Landmarks, surface: Surface, *, inferred: bool) -> Iterator[Flag]:
    """Yield flags for a surface. It is `inferred` if `auto` placed it with no start from the user."""
    grid, sections = landmarks.grid, landmarks.chest.sections
    mask = surface.voxelised(grid).full()
    ends = [max(mask.take(end, axis).sum() for end in (0, -1)) for axis in range(3)]
    if (np.array(ends) * grid.spacing_mm.prod() / grid.spacing_mm).max() / 100 > _CUT_SECTION_CM2:
        yield Flag("heart_cut", "The outline reaches the end of the image, so this is at most a part of the heart.")
    elif not _ADULT_HEART_ML[0] <= surface.volume_ml <= _ADULT_HEART_ML[1]:
        yield Flag("unusual_volume", "The volume is unusual for an adult's heart; check the outline.")

    if (np.abs(np.diff(sections)) > _STEEPEST_LUNG_CHANGE * sections.max(axis=1, keepdims=True)).any():
        yield Flag("lung_missed", "A lung is missing from some slices, as when the image cuts off the chest wall.")
    if inferred and _least_share_beside_lung(landmarks, surface) < _LEAST_SHARE_BESIDE_LUNG:
        yield Flag(
            "border_hidden",
            "Little lung lines one side of the heart, as beside a high diaphragm or collapsed lung, so that border is "
            "a guess; check it, and place the start by hand if it is wrong.",
        )
    if landmarks.apex_side < 0 or _is_turned(landmarks.chest):
        yield Flag(
            "unusual_orientation",
            "The chest looks mirrored, upside down or back to front; check the image's orientation and the outline.",
        )


def _least_share_beside_lung(landmarks: Landmarks, surface: Surface) -> float:
    outwards = surface.points_lps - surface.points_lps.mean(axis=0)
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
    in_lung = sampled(landmarks.air_excess, landmarks.grid, surface.points_lps + BESIDE_MM * outwards) > 0
    sides = ((outwards[:, 0] * side > 0.6) & (np.abs(outwards[:, 2]) < 0.4) for side in (-1, 1))
    return min(in_lung[side].sum() / max(1, side.sum()) for side in sides)


def _is_turned(chest: Chest) -> bool:
    """Tell whether the gap between the lungs is widest at the top or at the back, where no heart lies."""
    gaps = np.add(*gap_voxels(chest.lungs, chest.midline)) * chest.smooth.grid.spacing_mm[2]
    level = chest.full_slices & np.isfinite(gaps).any(axis=1)
    if level.sum() < 3 or np.isfinite(gaps[level]).any(axis=0).sum() < 5:
        return False
    lower, _, upper = (part.mean() for part in np.array_split(np.nanmean(gaps[level], axis=1), 3))
    by_row = np.nanmean(gaps[level][:, np.isfinite(gaps[level]).any(axis=0)], axis=0)
    _, front, _, back, _ = (part.mean() for part in np.array_split(by_row, 5))
    return bool(upper - lower > _MOST_UPWARD_WIDENING_MM or back - front > _MOST_BACKWARD_WIDENING_MM)
