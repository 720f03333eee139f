"""The unit that a scan's rescaled values are in."""

from petseg.base import units
from petseg.dicom.tags import Tags

COUNTS, SUV_BSA, SUV_IBW, SUL_JAMES_120 = "counts", "SUVbsa", "SUVibw", "SUL (James, 120)"
_UNIT_OF_SUV_TYPE = {
    "": units.SUV_BW,
    "BW": units.SUV_BW,
    "BSA": SUV_BSA,
    "IBW": SUV_IBW,
    "LBM": SUL_JAMES_120,
    "LBMJAMES128": units.SUL_JAMES,
    "LBMJANMA": units.SUL_JANMAHASATIAN,
}
_UNIT_OF_TERM = {
    "BQML": units.BQ_PER_ML,
    "CM2ML": SUV_BSA,
    "1CM": units.PER_CM,
    "CNTS": COUNTS,
    "CPS": "counts/s",
    "PROPCNTS": "proportional to counts",
    "PROPCPS": "proportional to counts/s",
    "NONE": units.UNKNOWN,
    "": units.UNKNOWN,
}
_UNIT_OF_UCUM = {
    "Bq/ml": units.BQ_PER_ML,
    "g/ml{SUVbw}": units.SUV_BW,
    "g/ml{SUVlbm}": SUL_JAMES_120,
    "g/ml{SUVlbm(James128)}": units.SUL_JAMES,
    "g/ml{SUVlbm(Janma)}": units.SUL_JANMAHASATIAN,
    "g/ml{SUVibw}": SUV_IBW,
    "cm2/ml{SUVbsa}": SUV_BSA,
    "{counts}": COUNTS,
    "/cm": units.PER_CM,
    "[hnsf'U]": units.HU,
}


def unit_of_ucum(code: str) -> str:
    """Return our name for a coded unit. Older software puts the annotation first, as in "{SUVbw}g/ml"."""
    annotation, brace, rest = code.replace("mL", "ml").partition("}")
    return _UNIT_OF_UCUM.get(rest + annotation + brace, code)


def suv_unit(tags: Tags) -> str:
    """Return the kind of SUV that a scanner made."""
    suv_type = tags.text("SUVType")
    return _UNIT_OF_SUV_TYPE.get(suv_type, f"SUV ({suv_type})")


def stored_unit(tags: Tags) -> str:
    """Return the unit of the rescaled values."""
    if mapping := value_mapping(tags):
        return _mapping_unit(mapping)
    if tags.text("Modality") == "CT":
        return units.HU
    term = tags.text("Units").upper() or (tags.text("RescaleType") if tags.text("RescaleType") == "BQML" else "")
    return suv_unit(tags) if term == "GML" else _UNIT_OF_TERM.get(term, term)


def value_mapping(tags: Tags) -> Tags | None:
    """Return the real-world mapping that gives the unit where, as in Enhanced PET, there is no Units tag."""
    if tags.text("Units"):
        return None
    mappings = [item for item in tags.items("RealWorldValueMappingSequence") if item.number("RealWorldValueSlope")]
    return min(mappings, key=lambda item: _mapping_unit(item) not in (units.BQ_PER_ML, units.SUV_BW), default=None)


def _mapping_unit(mapping: Tags) -> str:
    return unit_of_ucum(mapping.item("MeasurementUnitsCodeSequence").text("CodeValue")) or units.UNKNOWN
