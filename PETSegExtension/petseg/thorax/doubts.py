"""Signs that a heart should not be taken on trust."""

from collections.abc import Iterator

import numpy as np

from petseg.base.errors import Flag
from petseg.base.surface import Surface
from petseg.thorax.borders import air_excess
from petseg.thorax.lungs import Chest
from petseg.thorax.orientation import suspect_axes
from petseg.thorax.prior import Prior
from petseg.thorax.working_grid import sampled

_ADULT_HEART_ML = (250, 1800)
_CUT_SECTION_CM2 = 15  # The great vessels may leave the image uncut, and their section is smaller.
_STEEPEST_LUNG_CHANGE = 0.6  # Of a lung's largest section, from one slice to the next. A dome takes several.
BESIDE_MM, _LEAST_SHARE_BESIDE_LUNG = 8, 0.38  # In ordinary validation chests, lung lines 39 to 99 % of each side.
_LEAST_EXPECTED_DICE = 0.85  # The prior expects 0.86 to 0.92 of those chests.
UNMEASURED = Flag("unmeasured_voxels", "Some voxels at the heart are not numbers, so check the outline there.")


def doubts(chest: Chest, surface: Surface, prior: Prior | None) -> Iterator[Flag]:
    """Yield flags for a surface. `prior` is the one that placed it, if any did."""
    grid, sections = chest.smooth.grid, chest.sections
    mask = surface.voxelised(grid).full()
    ends = [max(mask.take(end, axis).sum() for end in (0, -1)) for axis in range(3)]
    if (np.array(ends) * grid.spacing_mm.prod() / grid.spacing_mm).max() / 100 > _CUT_SECTION_CM2:
        yield Flag("heart_cut", "The outline reaches the end of the image, so this is at most a part of the heart.")
    elif not _ADULT_HEART_ML[0] <= surface.volume_ml <= _ADULT_HEART_ML[1]:
        yield Flag("unusual_volume", "The volume is unusual for an adult's heart; check the outline.")

    if not chest.is_paired:
        yield Flag("one_lung", "Only one lung was found. If the patient has two, the classes and the heart are wrong.")
    elif (np.abs(np.diff(sections)) > _STEEPEST_LUNG_CHANGE * sections.max(axis=1, keepdims=True)).any():
        yield Flag("lung_missed", "A lung is missing from some slices, as when the image cuts off the chest wall.")
    if prior and _least_share_beside_lung(chest, surface) < _LEAST_SHARE_BESIDE_LUNG:
        yield Flag(
            "border_hidden",
            "Little lung lines one side of the heart, as beside a high diaphragm or collapsed lung, so that border is "
            "a guess; check it, and place the start by hand if it is wrong.",
        )
    elif prior and prior.expected_dice < _LEAST_EXPECTED_DICE:
        yield Flag(
            "uncertain_heart",
            "The image leaves much of the heart's border in doubt; check the outline, and place the start by hand if "
            "it is wrong.",
        )
    if suspect_axes(chest):
        yield Flag(
            "unusual_orientation",
            "The chest looks mirrored, upside down or back to front; check the image's orientation and the outline.",
        )


def _least_share_beside_lung(chest: Chest, surface: Surface) -> float:
    outwards = surface.points_lps - surface.points_lps.mean(axis=0)
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
    in_lung = sampled(air_excess(chest).voxels, chest.smooth.grid, surface.points_lps + BESIDE_MM * outwards) > 0
    sides = ((outwards[:, 0] * side > 0.6) & (np.abs(outwards[:, 2]) < 0.4) for side in (-1, 1))
    return min(in_lung[side].sum() / max(1, side.sum()) for side in sides)
