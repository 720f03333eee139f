"""Placing the liver and blood-pool regions with no click."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from petseg.base.box import Box, Point
from petseg.base.errors import Flag, InputError
from petseg.base.volume import Volume
from petseg.lesion.result import Lesion
from petseg.measures.reference import BLOOD_POOL, LABELS, LIVER
from petseg.organs.labels import AORTA, NormalOrgan
from petseg.organs.references import blood_pool_center, liver_center
from petseg.workflows.organs.naming import name_organs
from petseg.workflows.scans.ct import ct_for

_CT_MARGIN_MM = 60.0
_ORGAN_OF = {LIVER: "liver", BLOOD_POOL: "descending aorta"}


def place_references(volume: Volume, lesions: Sequence[Lesion] = (), ct: Volume | None = None) -> dict[str, Point]:
    """Place the liver sphere and the blood-pool cylinder, clear of lesions and of their organs' edges.

    Parameters
    ----------
    volume
        An FDG or PSMA scan.
    lesions
        Marked lesions to keep clear of. Uptake that looks like a lesion is avoided anyway.
    ct
        A CT in HU, in the PET's frame of reference. Where it shows the descending aorta, it centres the cylinder.

    Returns
    -------
    The centres in LPS millimetres, under "liver" and "blood_pool", as `segment_scan` takes them. A region is missing
    if its organ is out of view or has no clear place. Check both on the report's pictures.
    """
    return placed_references(volume, lesions, ct, LABELS)[0]


def completed_references(
    volume: Volume, lesions: Sequence[Lesion], given: Mapping[str, Point], image: Path, ct: Path | None
) -> tuple[dict[str, Point], tuple[Flag, ...]]:
    """Return the given centres and the others, which are placed with the help of any CT, and flags on the placing."""
    wanted = [kind for kind in LABELS if kind not in given]
    chest = _chest_ct(volume, image, ct) if BLOOD_POOL in wanted else None
    placed, flags = placed_references(volume, lesions, chest, wanted)
    return {**placed, **given}, flags


def _chest_ct(volume: Volume, image: Path, named: Path | None) -> Volume | None:
    """Return the part of the scan's CT round the aorta, or None if either does not show it."""
    layout = name_organs(volume).layout
    if layout is None or not (cells := np.argwhere(layout.classes == AORTA)).size:
        return None
    try:
        return ct_for(volume.source, image, named, Box.around(layout.look.grid.lps_of(cells), _CT_MARGIN_MM))
    except InputError:  # It does not reach the chest. A CT that is unfit is refused when the lesions are drawn on it.
        return None


def placed_references(
    volume: Volume, lesions: Sequence[Lesion], ct: Volume | None, kinds: Collection[str]
) -> tuple[dict[str, Point], tuple[Flag, ...]]:
    """Return the centres of those kinds of region, and flags that say how each was placed or why it was not."""
    contours, centers, flags = [each.contour for each in lesions if each.found and each.is_tumour], {}, []
    for kind in kinds:
        organs, center, by_ct = name_organs(volume), None, False
        layout, reason = organs.layout, f"no clear part of the {_ORGAN_OF[kind]} was found in view"
        if kind == LIVER and NormalOrgan.LIVER in organs.diseased:
            reason = "the liver's uptake is not clearly normal"
        elif layout and kind == LIVER:
            center = liver_center(layout, contours)
        elif layout:
            center, by_ct = blood_pool_center(layout, contours, ct)
        if center is None:
            option = "--" + kind.replace("_", "-")
            flags.append(Flag("no_reference", f"No {LABELS[kind]} region was placed: {reason}.", (option,)))
        else:
            centers[kind] = center
            message = f"The {LABELS[kind]} region was placed automatically, from the {'CT' if by_ct else 'PET'}"
            flags.append(Flag("automatic_reference", f"{message}; check its place."))
    return centers, tuple(flags)
