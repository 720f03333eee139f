"""Choosing the PET and the CT, and how they are shown. These stand above every page."""

from contextlib import suppress

import qt
from slicer.i18n import tr as _

from petseg.base import units
from petseg.base.errors import InputError
from PETSegLib.logic.lesion import texts
from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.state import Node
from PETSegLib.mrml import views
from PETSegLib.mrml.volumes import unit_of
from PETSegLib.panels.lesion.layout import ReadingLayout
from PETSegLib.panels.lesion.section import LesionSection
from PETSegLib.panels.panel import Panel
from PETSegLib.panels.progress import progress_dialog
from PETSegLib.panels.widgets import Widget, enable, select, show_typed

VOLUME = "vtkMRMLScalarVolumeNode"
_TOP_SUVS = {
    _("Faint uptake"): 2.5,
    _("Whole body"): views.TOP_SUV,
    _("Tumour"): 10.0,
    _("Brain"): 15.0,
    _("Very avid"): 25.0,
}


class ScanSection(LesionSection):
    def __init__(self, panel: Panel, logic: PETLesionSegmentationLogic, mip: Widget) -> None:
        super().__init__(panel, logic, "Scan")
        self.layout = ReadingLayout(panel, mip)
        self._fitted: Node = None
        with self.one_row():
            tip = _("The scan to segment. Each PET keeps its own lesions.")
            self._pet = self.node_choice("PET", tip, VOLUME, self._choose)
            self._ct = self.node_choice("CT", _("Optional. The PET is shown fused on it."), VOLUME, logic.set_ct)
        with self.one_row():
            self._top = self.field(_("Window"), _("The value at the top of the colour bar."), qt.QDoubleSpinBox())
            options = {"": _("Presets")} | {name: name for name in _TOP_SUVS}
            self._preset = self.choice("", _("Usual windows."), options, self._use_preset)
            tip = _("Three planes and a MIP. Untick it for your own layout.")
            self._reading = self.check_box(_("Reading layout"), tip, self.layout.want)
            self.row(self._reading)
        self._top.setRange(0.1, 1e9)
        self._top.decimals, self._top.keyboardTracking = 1, False
        self._top.connect("valueChanged(double)", self.act(self._set_top))

    def _choose(self, node: Node | None) -> None:
        last = self.logic.pet
        with progress_dialog(_("Preparing the PET")) as progress:
            self.logic.set_pet(node, progress)
        if self.logic.pet not in (None, last):
            self.logic.fuse_on_own_ct()

    def _fit_views(self) -> None:
        with suppress(InputError):  # The sections meet the same refusal, and show it.
            if self.logic.request() is None:
                self.logic.show_whole_body()

    def _use_preset(self, name: str) -> None:
        if name:
            self._set_top(_TOP_SUVS[name])

    def _set_top(self, top: float) -> None:
        views.set_top(self.logic.pet, top)

    def refresh(self) -> None:
        pet = self.logic.pet
        self.layout.show(bool(pet))
        if pet and pet is not self._fitted:
            qt.QTimer.singleShot(0, self._fit_views)  # The views have their new size by then.
        self._fitted = pet
        self._reading.checked = self.layout.is_wanted
        self._pet.setCurrentNode(pet)
        self._ct.setCurrentNode(self.logic.ct)
        display = pet and pet.GetDisplayNode()
        self.panel.watch("window", display)
        is_suv = display and unit_of(pet) in units.STANDARDISED
        enable(pet, self._ct)
        enable(display, self._top)
        enable(is_suv, self._preset)
        low, top = views.window_of(pet) if display else (0, views.TOP_SUV)
        self._top.prefix = (_("SUV {low} to ") if is_suv else _("{low} to ")).format(low=f"{round(low, 1):zg}")
        show_typed(self._top, "value", round(top, 1))
        select(self._preset, next((name for name, each in _TOP_SUVS.items() if is_suv and each == top), ""))
        if pet:
            scan = self.logic.read.scan
            unknown = _("The unit of this volume is not known, so its figures are not SUVs. Give it under SUV.")
            self.warn(texts.flag_lines(scan.flags) or (unknown if scan.unit == units.UNKNOWN else ""))

    def leave(self) -> None:
        self.layout.give_back()
