"""Accounting for the uptake above the level that no lesion holds."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage

from petseg.base import units
from petseg.base.block import Block
from petseg.base.box import Point
from petseg.base.volume import Volume
from petseg.lesion.candidates import candidates_around, uptake_above
from petseg.lesion.regions import ALL_NEIGHBOURS, dilated, holds, hottest_in
from petseg.lesion.result import Lesion
from petseg.lesion.settings import FIND_MIN_ML, FIND_SUV
from petseg.lesion.uncounted import BESIDE, Spot, Uncounted
from petseg.measures.reference import LIVER, ReferenceUptake
from petseg.organs.labels import NormalOrgan
from petseg.workflows.organs.naming import name_organs

_MOST_SPOTS = 20


def accounting_level(
    volume: Volume, lesions: Sequence[Lesion], references: Mapping[str, ReferenceUptake]
) -> float | None:
    """Return the level of the accepted candidates, or else SUV 4, or else PERCIST's from the liver, or None."""
    if levels := [each.request.level for each in lesions if each.request.level is not None]:
        return min(levels)
    if volume.unit == units.SUV_BW:
        return FIND_SUV
    return references[LIVER].measurable_level if LIVER in references else None


def uncounted_uptake(volume: Volume, lesions: Sequence[Lesion], level: float) -> Uncounted:
    """Return how much uptake at or above a level lies in no lesion's contour: what is normal, and what is not."""
    hot, voxel_ml = _outside(volume, level, [each.contour for each in lesions]), volume.grid.voxel_ml
    if not hot.voxels.size:
        return Uncounted(level, 0.0)
    normal = name_organs(volume).labels.on(hot.window).astype(np.uint8, copy=False)
    counts = np.bincount(normal[hot.voxels], minlength=len(NormalOrgan) + 1)
    labels, _ = ndimage.label(hot.voxels & (normal == 0), ALL_NEIGHBOURS)
    windows, sizes = ndimage.find_objects(labels), np.bincount(labels[labels > 0])[1:]
    largest = np.argsort(-sizes, kind="stable")[:_MOST_SPOTS]
    spots = (_spot(volume, hot.part(labels[windows[each]] == each + 1, windows[each]), lesions) for each in largest)
    normal_ml = {organ.text: float(counts[organ] * voxel_ml) for organ in NormalOrgan if counts[organ]}
    return Uncounted(level, float(counts[0] * voxel_ml), tuple(spots), normal_ml)


def hottest_undecided(
    volume: Volume, lesions: Sequence[Lesion], level: float, dismissed: Sequence[Point]
) -> Spot | None:
    """Return the hottest uptake from a level that is in no lesion, normal organ or candidate with a dismissed point."""
    organs = name_organs(volume).labels
    around = candidates_around(volume, level, dismissed, organs) if dismissed else []
    decided = [each.region for each in around if any(holds(each.region, point) for point in dismissed)]
    hot = _outside(volume, level, [organs.like(organs.voxels > 0), *decided, *(each.contour for each in lesions)])
    if not hot.voxels.any():
        return None
    labels, _ = ndimage.label(hot.voxels, ALL_NEIGHBOURS)
    owners, values = labels[hot.voxels], volume.voxels[hot.window][hot.voxels]
    is_real = (np.bincount(owners) * volume.grid.voxel_ml >= FIND_MIN_ML)[owners]
    if not is_real.any():
        return None
    return _spot(volume, hot.like(labels == owners[is_real][values[is_real].argmax()]).trimmed(), ())


def _outside(volume: Volume, level: float, regions: Sequence[Block]) -> Block:
    hot = uptake_above(volume, level)
    for region in regions:
        hot.voxels[region.on(hot.window)] = False
    return hot


def _spot(volume: Volume, region: Block, lesions: Sequence[Lesion]) -> Spot:
    window = tuple(slice(part.start - 1, part.stop + 1) for part in region.window)
    around = Block(dilated(region.on(window)), window, region.grid)
    touched = next((each for each in lesions if each.contour.overlaps(around)), None)
    place = BESIDE + touched.request.name if touched else name_organs(volume).place_of(region)
    highest = float(volume.voxels[region.window][region.voxels].max())
    return Spot(place, region.volume_ml, highest, hottest_in(volume, region))
