"""Uptake per lean body mass (SUL)."""

from petseg.base import units
from petseg.base.body import FORMULA_OF_UNIT, sul_factor
from petseg.base.source import Source


def sul_unit(unit: str) -> str:
    """Return the kind of SUL that figures are given in: the image's own, or else Janmahasatian's."""
    return unit if unit in FORMULA_OF_UNIT else units.SUL_JANMAHASATIAN


def as_sul(value: float | None, unit: str, source: Source) -> float | None:
    """Return a value in `sul_unit(unit)`, or None where the unit or a missing fact does not allow it."""
    factor = 1.0 if unit in FORMULA_OF_UNIT else sul_factor(source) if unit == units.SUV_BW else None
    return None if value is None or factor is None else value * factor
