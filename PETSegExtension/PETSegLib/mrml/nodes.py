"""Adding nodes for a while, and removing nodes whole."""

import slicer

from PETSegLib.mrml.transforms import Node


def add_scratch_node(class_name: str, name: str) -> Node:
    """Add a displayable node that selectors do not list and scenes do not save."""
    node = getattr(slicer, class_name)()
    node.SetName(name)
    node.SetHideFromEditors(True)
    node.SetSaveWithScene(False)
    slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetSaveWithScene(False)
    return node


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
