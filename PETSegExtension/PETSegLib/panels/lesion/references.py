"""The liver and blood-pool reference regions."""

from slicer.i18n import tr as _

from petseg.base.box import Point
from PETSegLib.logic.lesion import texts
from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.lesion.response import named_tracer
from PETSegLib.panels.lesion.section import LesionSection
from PETSegLib.panels.panel import Panel
from PETSegLib.panels.picker import Picker
from PETSegLib.panels.table import Table
from PETSegLib.panels.widgets import enable, plain_label, show_text

_WHERE = {
    "liver": _("Click in healthy right lobe of the liver, for a 3 cm sphere."),
    "blood_pool": _("Click in the descending thoracic aorta, for a 1 × 2 cm cylinder."),
}


class ReferencesSection(LesionSection):
    def __init__(self, panel: Panel, logic: PETLesionSegmentationLogic) -> None:
        super().__init__(panel, logic, _("Reference regions"), folded=True)
        self.widget.collapsed = False
        self._picker = Picker(self, lambda: logic.pet)
        self._buttons = [
            self.button(_("Place liver"), _WHERE["liver"], lambda: self._ask("liver")),
            self.button(_("Place blood pool"), _WHERE["blood_pool"], lambda: self._ask("blood_pool")),
            self.button(_("Clear regions"), _("Remove both regions."), lambda: logic.read.clear_references()),
        ]
        self._table = Table(_("Click a row to go to its region."))
        self._table.widget.connect("cellClicked(int,int)", self.act(self._go_to))
        self.row(*self._buttons)
        self.row(self._table.widget)
        self._deauville = plain_label()
        self.row(self._deauville)

    def _ask(self, kind: str) -> str:
        def place(point: Point) -> None:
            self.logic.read.place_references({kind: point})

        self.logic.bring_into_view()
        return self._picker.ask(1, place, _WHERE[kind])

    def _go_to(self, row: int, _column: int) -> None:
        self.logic.jump_to(list(self.logic.read.reference_centers.values())[row])

    def refresh(self) -> None:
        enable(self.logic.pet, *self._buttons)
        table, flags, deauville = texts.NO_TABLE, "", ""
        try:
            if self.logic.pet:
                findings = self.logic.read.findings()
                table, flags = texts.reference_table(findings), texts.reference_flag_lines(findings)
                deauville = texts.deauville_text(findings, named_tracer(self.logic))
        finally:
            self._table.show(*table)
            show_text(self._deauville, deauville)
            self.warn(flags)
