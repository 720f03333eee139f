"""A named mask, on its way to or from a planning system."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from petseg.base.block import Block
from petseg.base.errors import Flag, InputError
from petseg.base.source import Source

Color = tuple[int, ...]
MAX_NAME_LENGTH = 64
_SHORT_NAME_LENGTH = 16  # Some planning systems keep only this much of a name, and ignore its case.
_COLOR_OF_TYPE = {"GTV": (255, 60, 60), "CTV": (255, 170, 40), "PTV": (70, 130, 255)}


@dataclass(frozen=True, eq=False)
class Structure:
    """`source` is the scan that the mask was drawn on; `method` says how, and becomes the ROI's description."""

    name: str
    mask: Block
    roi_type: str = "GTV"
    method: str = ""
    source: Source = field(default_factory=Source, repr=False)
    color: Color | None = None
    drawn_ml: float | None = None
    """The volume as drawn, once the mask has been carried to another grid."""
    flags: tuple[Flag, ...] = ()

    @property
    def before_ml(self) -> float:
        return self.drawn_ml or self.mask.volume_ml

    @property
    def rgb(self) -> Color:
        return self.color or _COLOR_OF_TYPE.get(self.roi_type, (60, 200, 120))


def free_name(name: str, taken: Iterable[str]) -> str:
    """Return the name, with a number added if a planning system could mistake it for one that is taken."""
    name = name.strip()
    if not name or "\\" in name or any(unicodedata.category(letter)[0] == "C" for letter in name):
        raise InputError(f"A structure's name cannot be empty or hold a backslash or control character: {name!r}.")
    if len(name.encode()) > MAX_NAME_LENGTH:
        raise InputError(f"The name {name!r} is longer than the {MAX_NAME_LENGTH} characters that DICOM allows.")
    short_names = {_shortened(other) for other in taken}
    candidate, number = name, 1
    while _shortened(candidate) in short_names:
        number += 1
        candidate = f"{name}_{number}"
        if len(candidate) > _SHORT_NAME_LENGTH:
            candidate = cut_text(f"{number}_{name}", MAX_NAME_LENGTH)
    return candidate


def cut_text(text: str, length: int) -> str:
    """Return text as one DICOM value of at most `length` bytes, in whichever character set it is written."""
    return " ".join(text.replace("\\", "/").split()).encode()[:length].decode(errors="ignore").rstrip()


def _shortened(name: str) -> str:
    return name[:_SHORT_NAME_LENGTH].strip().casefold()
