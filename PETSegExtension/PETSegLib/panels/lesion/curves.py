"""Each region's time-activity curve, on a dynamic scan."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.region_curves import LesionCurves, open_dynamic
from PETSegLib.logic.state import Node
from PETSegLib.panels import dialogs
from PETSegLib.panels.lesion.section import LesionSection
from PETSegLib.panels.panel import Panel
from PETSegLib.panels.progress import progress_dialog
from PETSegLib.panels.table import Table
from PETSegLib.panels.widgets import enable, plain_label, show_text, show_typed

_FRAMES_IN_SIGHT = 4


class CurvesSection(LesionSection):
    def __init__(self, panel: Panel, logic: PETLesionSegmentationLogic, plot: Callable[[Node | None], None]) -> None:
        """`plot` puts a chart in the views, or takes it away."""
        super().__init__(panel, logic, _("Region curves"))
        self._plot = plot
        tip = _("A 4D image, or any one file of a dynamic DICOM series. Its last frame becomes the PET.")
        opener = self.button(_("Open scan…"), tip, self._open)
        self._buttons = (
            self.button(_("Plot curves"), _("Show each region's mean in every frame."), self._measure),
            self.button(_("Save curves…"), _("Write curves.csv and curves.png to a folder."), self._save),
        )
        self.row(opener, *self._buttons)
        tip = _("In seconds. What you type replaces the scan's own times.")
        self._durations = self.field(_("Frame durations"), tip, qt.QLineEdit())
        self._durations.placeholderText = _("from the scan, or as 14x5, 3x10")
        self._durations.connect("textEdited(QString)", self.act(lambda text: self._curves.set_durations(text)))
        self._hint, self._table = plain_label(), Table(fixed_rows=_FRAMES_IN_SIGHT)
        self.row(self._hint)
        self.row(self._table.widget)

    @property
    def _curves(self) -> LesionCurves:
        return LesionCurves(self.logic.read)

    def _open(self) -> str:
        path = dialogs.ask_open(_("Dynamic scan"))
        with progress_dialog(_("Reading the scan")) as progress:
            return _("The PET is the last of {count} frames.").format(count=open_dynamic(self.logic, path, progress))

    def _measure(self) -> None:
        with progress_dialog(_("Measuring")) as progress:
            self._curves.measure(progress)

    def _save(self) -> str:
        folder = dialogs.ask_result_folder(_("Folder for the curves"), LesionCurves.FILES)
        with progress_dialog(_("Measuring")) as progress:
            self._curves.save(folder, overwrite=True, progress=progress)
        return _("Saved in {folder}.").format(folder=folder)

    def refresh(self) -> None:
        curves, count = None, 0
        try:
            if self.logic.pet:
                self._curves.drop_if_outdated()
                curves, count = self._curves, len(self.logic.read.lesions.ids)
        finally:
            enable(curves, self._durations)
            enable(count, *self._buttons)
            show_typed(self._durations, "text", curves.durations if curves else "")
            self._table.show(*(curves.cells() if curves else ([], [])))
            self._plot(curves and curves.chart)
        if curves is None:
            hint = _("Open a dynamic scan, or choose a sequence's volume as the PET.")
        elif count:
            hint = _("Regions: {count}. They are the rows of the Review page.").format(count=count)
        else:
            hint = _("Add your own regions below, or accept lesions on the Contour page.")
        show_text(self._hint, "" if curves and curves.chart else hint)
        self.warn("\n".join(curves.notes) if curves else "")

    def leave(self) -> None:
        self._plot(None)
