"""Cases that are plain from their uptake, but in which the network hesitates."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from petseg.organs.evidence import CELL_MM, middle_of
from petseg.organs.labels import NormalOrgan
from petseg.organs.layout import BodyLayout
from petseg.organs.looking import Look

_CORTEX = 4.0  # In times the tissue level: about half of what grey matter takes up of FDG.
_HALF_HEAD_MM = 70.0
_SKULL_BASE_MM = 240.0  # Over the liver's dome, in a short adult.
_LEAST_LOBE_CM2 = 15.0  # On each side: more than a parotid, or half of a large tumour of the nasopharynx.
_LIKE_CORTEX = (0.35, 1.4)  # Times the brain's upper level: from a half-filled cell to the hottest grey matter.
_ABOVE_BASE_MM = 30.0  # The floor of the skull rises about this far from the cerebellum to the temporal lobes.
_ONLY_URINE = 40.0  # In times the tissue level: about SUV 25, which few tumours reach with FDG.
_SURE_LESION = 0.8  # These rules settle the network's doubts, and do not overrule it.
_URINE_SPILL = 0.2  # Of the urine's own uptake. A cell beside it that holds more is mostly its blur.


def with_cut_brain(look: Look) -> Look:
    """Settle the last slice of a scan that ends just inside the brain, where the network has little to go on.

    High uptake in the last slice is brain if it lies high in the head, and is wider than a tumour or a gland there.
    """
    top = np.flatnonzero(look.body.any(axis=(1, 2)))[-1]
    left_mm = (np.arange(look.grid.shape[2]) - middle_of(look.body, 2)[top]) * CELL_MM
    hot = np.zeros(look.uptake.shape, bool)
    hot[top] = (look.uptake[top] > _CORTEX * look.tissue_level) & (abs(left_mm) < _HALF_HEAD_MM)
    areas_cm2 = [hot[..., side].sum() * CELL_MM**2 / 100 for side in (left_mm < 0, left_mm > 0)]
    is_deep_in_brain = (look.uptake[top - 3] > _CORTEX * look.tissue_level)[hot[top]].sum() > hot.sum() / 2
    if look.above_dome_mm[top] < _SKULL_BASE_MM or min(areas_cm2) < _LEAST_LOBE_CM2 or is_deep_in_brain:
        return look
    classes, certainty = np.where(hot, np.uint8(NormalOrgan.BRAIN), look.classes), np.where(hot, 1, look.certainty)
    return replace(look, classes=classes, certainty=certainty, lesion=look.lesion * ~ndimage.maximum_filter(hot, 3))


def with_whole_cortex(layout: BodyLayout) -> BodyLayout:
    """Give the brain the uptake that joins it, is as hot as its cortex, and lies well above the base of the skull.

    A tumour there shows only by sticking out of the brain, so what the network firmly takes for one is spared.
    """
    look, brain = layout.look, layout.classes == NormalOrgan.BRAIN
    wide = np.flatnonzero(brain.sum(axis=(1, 2)) * CELL_MM**2 / 100 > 2 * _LEAST_LOBE_CM2)
    if not wide.size:
        return layout
    low, high = np.quantile(look.uptake[brain], 0.85) * np.array(_LIKE_CORTEX)
    usual = (ndimage.maximum_filter(look.uptake, 3) < high) & ~_near_sure_lesion(look)
    usual[: wide[0] + round(_ABOVE_BASE_MM / CELL_MM)] = False
    pieces, _ = ndimage.label(brain | (usual & (look.uptake > low)))
    cortex = usual & np.isin(pieces, np.unique(pieces[brain]))
    lesion = look.lesion * ~(usual & ndimage.maximum_filter(cortex, 3))
    classes = np.where(cortex, np.uint8(NormalOrgan.BRAIN), layout.classes)
    return replace(layout, look=replace(look, lesion=lesion), classes=classes)


def with_hot_urine(layout: BodyLayout) -> BodyLayout:
    """Give the bladder all FDG that joins it and is too hot for a tumour, whatever shape that makes."""
    look, bladder = layout.look, layout.classes == NormalOrgan.BLADDER
    hot = (look.uptake > _ONLY_URINE * look.tissue_level) & ~_near_sure_lesion(look)
    if not (hot & bladder).any():
        return layout
    pieces, _ = ndimage.label(hot)
    urine = np.isin(pieces, np.unique(pieces[hot & bladder]))
    urine = ndimage.maximum_filter(urine, 3) & (look.uptake > _URINE_SPILL * look.uptake[urine].max())
    classes = np.where(urine, np.uint8(NormalOrgan.BLADDER), layout.classes)
    return replace(layout, look=replace(look, lesion=look.lesion * ~urine), classes=classes)


def _near_sure_lesion(look: Look) -> np.ndarray:
    return ndimage.maximum_filter(look.lesion, 3) > _SURE_LESION
