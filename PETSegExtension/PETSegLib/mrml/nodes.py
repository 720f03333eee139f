"""Removing nodes whole."""

import slicer

from PETSegLib.mrml.transforms import Node


def remove_node(node: Node | None) -> None:
    """Remove a node, if it is still in the scene, with the display and storage nodes that the scene would keep."""
    if node is None or node.GetScene() is None:
        return
    parts = [node.GetStorageNode()] if node.IsA("vtkMRMLStorableNode") else []
    if node.IsA("vtkMRMLDisplayableNode"):
        parts += [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]
    for each in (node, *parts):
        if each and each.GetScene():
            slicer.mrmlScene.RemoveNode(each)
