"""Lean mass, ideal weight and surface area: the sizes of a body that uptake is normalised by."""

from petseg.base import units
from petseg.base.source import Source

JANMAHASATIAN, JAMES, JAMES_120, IDEAL = "LBMJANMA", "LBMJAMES128", "LBM", "IBW"  # As DICOM's SUVType names them.
FORMULA_OF_UNIT = {units.SUL_JANMAHASATIAN: JANMAHASATIAN, units.SUL_JAMES: JAMES}


def body_mass_kg(formula: str, weight_kg: float, height_cm: float, sex: str) -> float:
    """Return the lean or ideal mass. Sex "O" takes the mean of the male and the female mass."""
    bmi, ratio_squared = weight_kg / (height_cm / 100) ** 2, (weight_kg / height_cm) ** 2
    male, female = {
        JANMAHASATIAN: (9270 * weight_kg / (6680 + 216 * bmi), 9270 * weight_kg / (8780 + 244 * bmi)),
        JAMES: (1.10 * weight_kg - 128 * ratio_squared, 1.07 * weight_kg - 148 * ratio_squared),
        JAMES_120: (1.10 * weight_kg - 120 * ratio_squared, 1.07 * weight_kg - 148 * ratio_squared),
        IDEAL: (48.0 + 1.06 * (height_cm - 152), 45.5 + 0.91 * (height_cm - 152)),
    }[formula]
    return {"M": male, "F": female, "O": (male + female) / 2}[sex]


def surface_area_m2(weight_kg: float, height_cm: float) -> float:
    """Return the body surface area by Du Bois's formula."""
    return 0.007184 * height_cm**0.725 * weight_kg**0.425


def sul_factor(source: Source, unit: str = units.SUL_JANMAHASATIAN) -> float | None:
    """Return what turns SUVbw into that kind of SUL, or None if weight, height or sex is unknown."""
    if not (source.weight_kg and source.height_cm and source.sex):
        return None
    mass_kg = body_mass_kg(FORMULA_OF_UNIT[unit], source.weight_kg, source.height_cm, source.sex)
    return mass_kg / source.weight_kg if mass_kg > 0 else None  # James's mass turns negative in extreme obesity.
