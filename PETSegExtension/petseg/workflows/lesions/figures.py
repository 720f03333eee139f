"""A lesion's figures as one row, which every table and file shows."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from petseg.base import units
from petseg.lesion.result import BY_HAND, Lesion
from petseg.measures.lean import as_sul, sul_unit
from petseg.measures.shape import Shape
from petseg.reports.columns import Column, lesion_columns

_CENTROID = ("centroid_x", "centroid_y", "centroid_z")
FIGURE_CELLS = (*(each.key for each in lesion_columns(units.SUV_BW, "") if each.key != "centroid_lps"), *_CENTROID)


def figure_columns(unit: str) -> list[Column]:
    return lesion_columns(unit, sul_unit(unit))


def lesion_figures(lesion: Lesion) -> dict[str, Any]:
    """Return the figures by their columns' keys. There are none if no lesion was found."""
    return figures_with_shape(lesion, lesion.shape)


def figures_with_shape(lesion: Lesion, shape: Shape | None) -> dict[str, Any]:
    """Do the same with a shape that was measured earlier."""
    if lesion.uptake is None or shape is None:
        return {}
    uptake = asdict(lesion.uptake)
    lean = {f"sul_{key}": as_sul(uptake[key], lesion.unit, lesion.source) for key in ("max", "mean", "peak")}
    return uptake | lean | asdict(shape)


def figure_cells(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Return figures as the CSV cells under `FIGURE_CELLS`."""
    cells = {**figures, **dict(zip(_CENTROID, figures.get("centroid_lps", ()), strict=False))}
    return {key: cells.get(key) for key in FIGURE_CELLS}


def figure_rules(lesion: Lesion) -> dict[str, str]:
    """Return the rule of the region that each uptake figure was measured in."""
    edited = ", edited by hand" if lesion.edited and lesion.method != BY_HAND else ""
    contour, metabolic = lesion.contour_rule + edited, lesion.metabolic_rule + edited
    return dict.fromkeys(("volume_ml", "max", "peak"), contour) | dict.fromkeys(("mtv_ml", "mean", "tlg"), metabolic)


def method_description(lesion: Lesion) -> str:
    """Return the method with its parameters, and whether a learned prior or a hand took part."""
    if lesion.imported:
        edited = ", edited by hand" if lesion.edited else ""
        return f"{lesion.method} ({lesion.imported.roi_type or 'no type'}{edited})"
    if lesion.method == BY_HAND:
        return BY_HAND
    settings = lesion.request.settings
    details = [f"{name.replace('_', ' ')} {value:g}" for name, value in settings.parameters().items()]
    if lesion.learned_prior:
        details.append("learned prior used")
    if lesion.edited:
        details.append("edited by hand")
    if lesion.regrouped:
        details.append("split or merged")
    return settings.method + (f" ({', '.join(details)})" if details else "")
