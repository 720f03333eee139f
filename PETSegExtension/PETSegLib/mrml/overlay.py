"""Regions that a panel draws in the views, which are no part of the user's data."""

from collections.abc import Mapping
from dataclasses import dataclass

import slicer
import slicer.util

from petseg.base.block import Block
from PETSegLib.mrml.nodes import remove_node
from PETSegLib.mrml.segments import add_segment, write_segment
from PETSegLib.mrml.transforms import Node

_ATTRIBUTE = "PETSeg.Overlay"


@dataclass(frozen=True)
class Style:
    name: str
    """What the data probe calls it."""
    color: tuple[float, float, float]
    fill: float = 0.0
    outline: float = 1.0


class Overlay:
    """A temporary segmentation, in which only the regions that have changed are written again.

    It is an ordinary node, because Slicer logs errors for one that is hidden or left out of a saved scene.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._node: Node = None
        self._shown: dict[str, Block] = {}

    def show(self, regions: Mapping[str, tuple[Block, Style]], space: Node) -> None:
        """Show these regions, on the grid of the volume `space`, and no others."""
        regions = {key: pair for key, pair in regions.items() if pair[0].voxels.size}
        if not regions:
            self.clear()
            return
        if not (self._node and self._node.GetScene() and self._node.GetDisplayNode()):
            self.clear()
            self._node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", f"{self._name} (temporary)")
            self._node.SetAttribute(_ATTRIBUTE, self._name)
            self._node.CreateDefaultDisplayNodes()
            self._node.GetDisplayNode().SetSliceIntersectionThickness(2)
        self._remove_all_but(self._node)
        node, display = self._node, self._node.GetDisplayNode()
        if node.GetTransformNodeID() != space.GetTransformNodeID():
            node.SetAndObserveTransformNodeID(space.GetTransformNodeID())
        for key in self._shown.keys() - regions.keys():
            node.RemoveSegment(key)
        for key, (region, style) in regions.items():
            if key not in self._shown:
                add_segment(node, style.name, style.color, key)
                display.SetSegmentOpacity2DFill(key, style.fill)
                display.SetSegmentOpacity2DOutline(key, style.outline)
            if self._shown.get(key) is not region:
                write_segment(node, key, region, node)
        self._shown = {key: region for key, (region, _) in regions.items()}

    def clear(self) -> None:
        self._remove_all_but(None)
        self._node, self._shown = None, {}

    def _remove_all_but(self, kept: Node | None) -> None:
        """Copies come back with a saved scene."""
        for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
            if node is not kept and node.GetAttribute(_ATTRIBUTE) == self._name:
                remove_node(node)
