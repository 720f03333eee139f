"""Signs that a heart should not be taken on trust."""

from collections.abc import Iterator

import numpy as np

from petseg.base.errors import Flag
from petseg.base.surface import Surface
from petseg.thorax.lungs import Chest

_ADULT_HEART_ML = (250, 1800)
_CUT_SECTION_CM2 = 15  # More than the great vessels, which may well leave the image.
_STEEPEST_LUNG_CHANGE = 0.6  # Of a lung's largest section, from one slice to the next. A dome takes several.


def doubts(chest: Chest, surface: Surface) -> Iterator[Flag]:
    """Yield flags for a surface and the chest, cropped to its window, that it was fitted in."""
    grid = chest.smooth.grid
    ends = surface.voxelised(grid).full()[[0, -1]]
    if ends.sum(axis=(1, 2)).max() * grid.spacing_mm[1:].prod() / 100 > _CUT_SECTION_CM2:
        yield Flag("heart_cut", "The outline reaches the end of the image, so this is at most a part of the heart.")
    elif not _ADULT_HEART_ML[0] <= surface.volume_ml <= _ADULT_HEART_ML[1]:
        yield Flag("unusual_volume", "The volume is unusual for an adult's heart; check the outline.")

    sections = np.array([side.sum(axis=(1, 2)) for side in np.split(chest.lungs, [chest.midline], axis=2)])
    if (np.abs(np.diff(sections)) > _STEEPEST_LUNG_CHANGE * sections.max(axis=1, keepdims=True)).any():
        yield Flag("lung_missed", "A lung is missing from some slices, as when the image cuts off the chest wall.")
