"""The lesion panel: the scan on top, and a page for each step of the work."""

from typing import Any

from slicer.i18n import tr as _

from PETSegLib.logic.lesion.follower import Follower
from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.lesion.reader import Reader
from PETSegLib.panels.export import ExportSection
from PETSegLib.panels.lesion.contour import ContourSection
from PETSegLib.panels.lesion.curves import CurvesSection
from PETSegLib.panels.lesion.find import FindSection
from PETSegLib.panels.lesion.lesions import LesionsSection
from PETSegLib.panels.lesion.method import MethodSection
from PETSegLib.panels.lesion.mip import MipView
from PETSegLib.panels.lesion.references import ReferencesSection
from PETSegLib.panels.lesion.response import ResponseSection
from PETSegLib.panels.lesion.results import ResultsSection
from PETSegLib.panels.lesion.scan import ScanSection
from PETSegLib.panels.lesion.side_by_side import SideBySideSection
from PETSegLib.panels.own_contours import OwnContoursSection
from PETSegLib.panels.panel import Panel
from PETSegLib.panels.suv import SuvSection


def lesion_panel(layout: Any, logic: PETLesionSegmentationLogic) -> Panel:
    panel, reader = Panel(layout, logic.state), Reader(logic)
    mip = MipView(panel, logic)
    panel.parts.append(Follower(logic, panel.watch))
    scan = ScanSection(panel, logic, mip.widget)

    panel.add_page(_("Contour"))
    mip.on_click = ContourSection(panel, logic, reader).click_on_mip
    mip.on_frame = FindSection(panel, logic, reader).select_framed
    MethodSection(panel, logic)
    SideBySideSection(panel, logic)
    SuvSection(panel, lambda: logic.pet, logic.replace_pet)

    panel.add_page(_("Review"))
    LesionsSection(panel, logic, reader)
    ReferencesSection(panel, logic)
    OwnContoursSection(panel, logic, _("Measure your own contours"))

    panel.add_page(_("Response"))
    ResponseSection(panel, logic, reader)

    panel.add_page(_("Export"))
    ExportSection(panel, lambda: logic.pet and logic.read.lesions.segmentation, lambda: logic.pet, lambda: logic.ct)
    ResultsSection(panel, logic)

    panel.add_page(_("Curves"))
    CurvesSection(panel, logic, scan.layout.plot)
    OwnContoursSection(panel, logic, _("Add your own regions")).widget.collapsed = False

    panel.parts.append(mip)  # Last, since it shows what the others draw.
    return panel
