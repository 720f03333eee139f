"""Asking for clicks in the views."""

from collections.abc import Callable

import qt

from PETSegLib.mrml import markups
from PETSegLib.mrml.nodes import add_scratch_node, remove_node
from PETSegLib.mrml.transforms import Node
from PETSegLib.panels.section import Action, Section


class Picker:
    """Runs a section's action on points, in the LPS of a volume, once enough have been clicked."""

    def __init__(self, section: Section, get_volume: Callable[[], Node | None]) -> None:
        self._section, self._get_volume = section, get_volume
        self._node: Node = None
        self._count = 0
        self._action: Action = lambda: None
        section.panel.parts.append(self)

    def ask(self, count: int, action: Action) -> None:
        self.leave()
        self._count, self._action = count, action
        self._node = add_scratch_node("vtkMRMLMarkupsFiducialNode", "Click")
        self._node.GetDisplayNode().SetPointLabelsVisibility(False)
        markups.start_placing(self._node, repeatedly=count > 1)

    def update(self) -> None:
        node, panel = self._node, self._section.panel
        panel.watch(f"picker {id(self)}", node, [node.PointPositionDefinedEvent] if node else [])
        panel.watch("mouse", markups.mouse(), [markups.mouse().InteractionModeChangedEvent])
        if node is None:
            return
        if node.GetScene() and self._get_volume() and node.GetNumberOfDefinedControlPoints() >= self._count:
            qt.QTimer.singleShot(0, self._section.act(self._finish))  # A panel cannot act while it refreshes.
        elif not (node.GetScene() and markups.is_placing(node)):
            self.leave()
            if panel.outcome[0] is self._section:
                panel.outcome = None, "", ""
                self._section.update()

    def _finish(self) -> str | None:
        if self._node is None:
            return None
        try:
            points = markups.points_of(self._node, self._get_volume())[: self._count]
        finally:
            self.leave()
        return self._action(*points)

    def leave(self) -> None:
        if self._node is not None and markups.is_placing(self._node):
            markups.stop_placing()
        remove_node(self._node)
        self._node = None
