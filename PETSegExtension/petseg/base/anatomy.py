"""What a structure is, in the codes that DICOM and Slicer share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """One coded concept, such as ("80891009", "SCT", "Heart")."""

    value: str
    scheme: str
    meaning: str


@dataclass(frozen=True)
class Anatomy:
    """A segment's terminology: its category and kind, with the side and body region if they are known."""

    category: Term
    kind: Term
    modifier: Term | None = None
    region: Term | None = None
    region_modifier: Term | None = None

    @property
    def is_abnormal(self) -> bool:
        return self.category.value in (_ABNORMAL.value, "M-01000")  # Older files hold SNOMED's earlier IDs.

    @property
    def says_nothing(self) -> bool:
        """Whether it is plain "Tissue", which programs write when the user chose nothing."""
        return self.kind.value in (TISSUE.kind.value, "T-D0050")


def organ(value: str, meaning: str, side: Term | None = None) -> Anatomy:
    """Return the anatomy of a normal structure with a SNOMED CT code."""
    return Anatomy(Term("91723000", "SCT", "Anatomical Structure"), Term(value, "SCT", meaning), side)


_ABNORMAL, _TISSUE = Term("49755003", "SCT", "Morphologically Abnormal Structure"), Term("85756007", "SCT", "Tissue")
_TARGET = Term("130041", "DCM", "RT Target")
LEFT, RIGHT = Term("7771000", "SCT", "Left"), Term("24028007", "SCT", "Right")
TISSUE, HEART = Anatomy(_TISSUE, _TISSUE), organ("80891009", "Heart")
LUNG = organ("39607008", "Lung")
ANATOMY_OF_TYPE = {
    "GTV": Anatomy(_ABNORMAL, Term("108369006", "SCT", "Neoplasm")),
    "CTV": Anatomy(_TARGET, Term("228792002", "SCT", "CTV")),
    "PTV": Anatomy(_TARGET, Term("228793007", "SCT", "PTV")),
    "ORGAN": organ("113343008", "Organ"),
    "EXTERNAL": Anatomy(Term("130047", "DCM", "External Body Model"), Term("130067", "DCM", "Patient Anatomy Model")),
}
"""The codes of a structure of which only the ROI type is known."""
