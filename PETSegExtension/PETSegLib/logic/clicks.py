"""Collecting a few clicks in the views."""

from collections.abc import Callable, Iterable

import slicer

from petseg.base.box import Point
from PETSegLib.mrml import markups
from PETSegLib.mrml.nodes import remove_node
from PETSegLib.mrml.transforms import Node

Watch = Callable[[str, Node | None, Iterable[int]], None]
"""Asks to be updated on these events of a node, in place of the node last given under that key."""


class Clicks:
    """A point list that lasts until `end`. A scene saved meanwhile holds neither it nor the mouse's place mode."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Click")
        markups.start_placing(self._node, repeatedly=count > 1)
        self._node.GetDisplayNode().SetPointLabelsVisibility(False)
        for node in (self._node, self._node.GetDisplayNode(), markups.mouse()):
            node.SaveWithSceneOff()

    def watch(self, watch: Watch) -> None:
        watch("clicks", self._node, [self._node.PointPositionDefinedEvent])

    @property
    def complete(self) -> bool:
        return bool(self._node.GetScene()) and self._node.GetNumberOfDefinedControlPoints() >= self._count

    @property
    def awaited(self) -> bool:
        """False once the user has left place mode, or the scene has closed."""
        return bool(self._node.GetScene()) and markups.is_placing(self._node)

    def points(self, space: Node) -> list[Point]:
        return markups.points_of(self._node, space)[: self._count]

    def end(self) -> None:
        if self.awaited:
            markups.stop_placing()
        markups.mouse().SaveWithSceneOn()
        remove_node(self._node)
