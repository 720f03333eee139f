"""Measuring contours that the user already has."""

from pathlib import Path

import qt
from slicer.i18n import tr as _

from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.own_contours import measure_own_contours
from PETSegLib.mrml import markups
from PETSegLib.mrml.transforms import Node
from PETSegLib.panels import dialogs
from PETSegLib.panels.lesion.section import LesionSection
from PETSegLib.panels.panel import Panel
from PETSegLib.panels.progress import progress_dialog
from PETSegLib.panels.widgets import enable


class OwnContoursSection(LesionSection):
    def __init__(self, panel: Panel, logic: PETLesionSegmentationLogic, title: str) -> None:
        super().__init__(panel, logic, title, folded=True)
        tip = _("Names with commas between them. Leave it empty to measure every structure.")
        self._rois = self.field(_("Only these"), tip, qt.QLineEdit())
        self._rois.placeholderText = _("all")
        tip = _("Totals and response leave out organs, the body and margins, unless you count them as tumours.")
        self._type = self.choice(_("Count as"), tip, {"": _("what their names and codes say"), "GTV": _("tumours")})
        tip = _("Choosing a segmentation in the scene measures a copy of its segments.")
        self._node = self.node_choice(_("From the scene"), tip, "vtkMRMLSegmentationNode", self._measure)
        tip = _("An RT structure set, a DICOM SEG, a .seg.nrrd or a label map.")
        self._file = self.button(_("From a file…"), tip, lambda: self._measure(dialogs.ask_open(_("Contours"))))
        self.row(self._file)

    def _measure(self, source: Path | Node | None) -> str | None:
        if source is None:
            return None
        rois = [name for name in self._rois.text.split(",") if name.strip()]
        roi_types = [self._type.currentData] if self._type.currentData else []
        with progress_dialog(_("Measuring")) as progress:
            lesions, flags = measure_own_contours(self.logic.read, source, rois, roi_types, progress)
        first = next((each for each in lesions if each.is_tumour), lesions[0])
        markups.jump_to(first.box.center, self.logic.pet)
        return "\n".join(
            [_("Structures measured: {count}.").format(count=len(lesions)), *(each.message for each in flags)]
        )

    def refresh(self) -> None:
        enable(self.logic.pet, self._node, self._file)
        self._node.setCurrentNode(None)
