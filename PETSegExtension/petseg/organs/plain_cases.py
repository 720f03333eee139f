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
_ONLY_URINE = 40.0  # In times the tissue level: about SUV 25, which few tumours reach with FDG.
_SURE_LESION = 0.8  # Uptake settles the network's doubts, and does not overrule it.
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


def with_hot_urine(layout: BodyLayout) -> BodyLayout:
    """Give the bladder all FDG that joins it and is too hot for a tumour, whatever shape that makes."""
    look, bladder = layout.look, layout.classes == NormalOrgan.BLADDER
    hot = (look.uptake > _ONLY_URINE * look.tissue_level) & (ndimage.maximum_filter(look.lesion, 3) < _SURE_LESION)
    if not (hot & bladder).any():
        return layout
    pieces, _ = ndimage.label(hot)
    urine = np.isin(pieces, np.unique(pieces[hot & bladder]))
    urine = ndimage.maximum_filter(urine, 3) & (look.uptake > _URINE_SPILL * look.uptake[urine].max())
    classes = np.where(urine, np.uint8(NormalOrgan.BLADDER), layout.classes)
    return replace(layout, look=replace(look, lesion=look.lesion * ~urine), classes=classes)
