"""Sequences of volumes."""

import slicer

from petseg.base.errors import InputError
from PETSegLib.mrml.transforms import Node


def frame_nodes(sequence: Node) -> list[Node]:
    nodes = [sequence.GetNthDataNode(index) for index in range(sequence.GetNumberOfDataNodes())]
    if not nodes or not all(node.IsA("vtkMRMLScalarVolumeNode") for node in nodes):
        raise InputError(f"{sequence.GetName()} is not a sequence of volumes.")
    return nodes


def proxy_of(sequence: Node) -> Node | None:
    """Return the volume that shows a sequence's current frame. It carries any transform that the user applied."""
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(sequence)
    return browser and browser.GetProxyNode(sequence)


def sequence_of(proxy: Node) -> Node | None:
    """Return the sequence whose current frame a volume shows."""
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(proxy)
    return browser and browser.GetSequenceNode(proxy)
