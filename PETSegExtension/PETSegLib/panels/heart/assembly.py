"""The heart panel: finding the heart on top, and its uses in collapsed sections."""

from typing import Any

from PETSegLib.logic.heart.follower import Follower
from PETSegLib.logic.heart.module import PETHeartExtractionLogic
from PETSegLib.panels.export import ExportSection
from PETSegLib.panels.heart.dynamic import DynamicSection
from PETSegLib.panels.heart.extraction import ExtractionSection
from PETSegLib.panels.panel import Panel


def heart_panel(layout: Any, logic: PETHeartExtractionLogic) -> Panel:
    panel = Panel(layout, logic.state)
    panel.parts.append(Follower(logic, panel.watch))
    ExtractionSection(panel, logic)
    DynamicSection(panel, logic)
    ExportSection(panel, lambda: logic.heart.segmentation, lambda: logic.scan, lambda: None, roi_type="ORGAN")
    return panel
