"""What an export tells the user about each structure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from petseg.base.anatomy import LUNG
from petseg.base.errors import Flag
from petseg.base.structure import TARGET_TYPES, Structure
from petseg.workflows.export.ct_regions import CtRegions
from petseg.workflows.export.formats import Written

_NOTABLE_SHARE = 0.02
_REMOVED = {"air": "of air", "body": "outside the body", "bone": "of bone"}


@dataclass(frozen=True)
class Exported:
    """One structure of an export.

    Attributes
    ----------
    name, roi_type
        As they were written.
    before_ml
        Its volume as it was drawn or grown, before any trimming.
    volume_ml
        Its volume on the reference.
    files
        Its `path` and `volume_ml` in each file, as read back.
    air_ml, outside_body_ml
        How much of what was written is air, and how much lies outside the body. None without a CT, and for the body
        outline and the lungs.
    trimmed_ml
        The volume that each of "air", "body" and "bone" removed.
    """

    name: str
    roi_type: str
    before_ml: float
    volume_ml: float
    files: tuple[Written, ...] = ()
    air_ml: float | None = None
    outside_body_ml: float | None = None
    trimmed_ml: dict[str, float] = field(default_factory=dict)

    def line(self) -> str:
        parts = [f"{_ml(self.before_ml)} before"]
        if self.trimmed_ml:
            removed = ", ".join(f"{ml:.3g} ml {_REMOVED[kind]}" for kind, ml in self.trimmed_ml.items() if ml)
            parts.append(f"removed {removed}" if removed else "nothing to trim")
        volumes = (
            f"{_ml(file.volume_ml)} in {file.path.name}" + (f" as label {file.label}" if file.label else "")
            for file in self.files
        )
        parts.append(", ".join(volumes) or f"{_ml(self.volume_ml)} on the target")
        if self.air_ml is not None:
            parts.append(f"{self.air_ml:.3g} ml is air and {self.outside_body_ml:.3g} ml is outside the body")
        return f"{self.name} ({self.roi_type or 'no type'}): {'; '.join(filter(None, parts))}"


@dataclass(frozen=True)
class ExportReport:
    """The `structures` that were exported, in order, and the `flags` that the user must read."""

    structures: tuple[Exported, ...]
    flags: tuple[Flag, ...]

    def lines(self) -> list[str]:
        return [each.line() for each in self.structures]


def _ml(volume_ml: float) -> str:
    return f"{volume_ml:.0f} ml" if volume_ml > 1000 else f"{volume_ml:.4g} ml"


def surveyed(structures: Sequence[Structure], ct: CtRegions | None) -> ExportReport:
    """Return the report on structures that lie inside the reference, without their files."""
    rows, flags = [], list[Flag]()
    for each in structures:
        air_ml = outside_ml = None
        # These hold gas by nature, and would have the whole CT read for a figure that tells nothing.
        is_airy = each.roi_type == "EXTERNAL" or (each.roi_type == "ORGAN" and each.codes.kind.value == LUNG.kind.value)
        if ct and not is_airy:
            air_ml, outside_ml = (ct.part_of(each.mask, region).volume_ml for region in ("air", "body"))
        rows.append(
            Exported(
                each.name, each.roi_type, each.before_ml, each.mask.volume_ml, (), air_ml, outside_ml, each.trimmed_ml
            )
        )
        notable_ml = _NOTABLE_SHARE * each.mask.volume_ml
        flags += each.flags
        if air_ml and air_ml > notable_ml and each.roi_type in ("GTV", "CTV"):
            share = 100 * air_ml / each.mask.volume_ml
            flags.append(Flag("holds_air", f"{share:.0f} % of {each.name} is air on the CT.", ("--trim air",)))
        if outside_ml and outside_ml > notable_ml and each.roi_type in TARGET_TYPES:
            share = 100 * outside_ml / each.mask.volume_ml
            flags.append(Flag("outside_body", f"{share:.0f} % of {each.name} is outside the body.", ("--trim body",)))
        if not each.roi_type:
            flags.append(Flag("unknown_type", f"{each.name} has no type, as its file does not give one.", ("--type",)))
    return ExportReport(tuple(rows), tuple(flags))
