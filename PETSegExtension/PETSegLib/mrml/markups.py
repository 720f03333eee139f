"""Boxes and points, and placing them with the mouse."""

from dataclasses import replace

import numpy as np
import slicer
import slicer.util

from petseg.base.box import Box, Point, as_point
from PETSegLib.mrml.transforms import RAS_LPS, Node, between, to_world

_FLAT_SHARE = 1 / 3  # What a slice that is tilted by up to about 15 degrees gives.


def has_size(roi: Node) -> bool:
    """Tell whether a box has been drawn. A new one has no size."""
    return min(roi.GetSize()) > 0


def box_of(roi: Node, space: Node | None) -> Box:
    """Return a markups ROI in the LPS of `space`."""
    to_node = RAS_LPS @ slicer.util.arrayFromVTKMatrix(roi.GetObjectToNodeMatrix()) @ RAS_LPS
    return Box((0, 0, 0), roi.GetSize()).transformed(between(roi, space) @ to_node)


def set_box(roi: Node, box: Box, space: Node | None) -> None:
    """Make an ROI show a box that is given in the LPS of `space`."""
    to_node = np.eye(4)
    to_node[:3] = np.column_stack([*box.axes, box.center])
    with slicer.util.NodeModify(roi):
        roi.SetAndObserveTransformNodeID(space.GetTransformNodeID() if space else None)
        roi.SetSize(box.size_mm)
        roi.GetObjectToNodeMatrix().DeepCopy((RAS_LPS @ to_node @ RAS_LPS).ravel())


def finish_drawn_box(roi: Node, space: Node) -> None:
    """Give depth to a box that was drawn on one slice, and put it under the transform of `space`.

    Slicer does the first only if the slice lies exactly along the box's axes, which that of a tilted scan does not.
    """
    box = box_of(roi, space)
    shortest, middle, _ = sorted(box.size_mm)
    if shortest < _FLAT_SHARE * middle:
        box = replace(box, size_mm=tuple(max(side, middle) for side in box.size_mm))
    set_box(roi, box, space)


def points_of(markups: Node, space: Node | None) -> list[Point]:
    """Return the points that have been placed, in the LPS of `space`. The one under a hovering mouse is left out."""
    indices = range(markups.GetNumberOfControlPoints())
    placed = [index for index in indices if markups.GetNthControlPointPositionStatus(index) == markups.PositionDefined]
    matrix = between(markups, space) @ RAS_LPS
    return [as_point(matrix[:3] @ (*markups.GetNthControlPointPositionVector(index), 1)) for index in placed]


def mouse() -> Node:
    """Return the node that says what a click in a view does."""
    return slicer.mrmlScene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def start_placing(markups: Node, *, repeatedly: bool = False) -> None:
    """Make the next clicks in a view place this markup's points."""
    markups.CreateDefaultDisplayNodes()
    markups.SetDisplayVisibility(True)
    slicer.modules.markups.logic().SetActiveList(markups)
    mouse().SetPlaceModePersistence(repeatedly)
    mouse().SetCurrentInteractionMode(mouse().Place)


def is_placing(markups: Node) -> bool:
    active_id = slicer.mrmlScene.GetNodeByID("vtkMRMLSelectionNodeSingleton").GetActivePlaceNodeID()
    return mouse().GetCurrentInteractionMode() == mouse().Place and active_id == markups.GetID()


def stop_placing() -> None:
    mouse().SwitchToViewTransformMode()
    mouse().SetPlaceModePersistence(False)


def jump_to(point: Point, space: Node | None, *, centred: bool = True) -> None:
    """Move every slice through a point. Unless `centred`, a view that already holds it stays still."""
    ras = (RAS_LPS @ to_world(space))[:3] @ (*point, 1)
    slicer.modules.markups.logic().JumpSlicesToLocation(*ras, centred)
