"""What the slice views show."""

import numpy as np
import slicer
import slicer.util

from petseg.base import units
from PETSegLib.mrml.transforms import Node
from PETSegLib.mrml.volumes import AIR_BELOW_HU, set_window, unit_of

TOP_SUV = 5.0  # The usual window for FDG: liver is then mid grey, and most tumours stand out from it.
_SOFT_TISSUE_HU = (-160, 240)
_CT_SHARE = 0.4
_ALONE, _FUSED = "vtkMRMLColorTableNodeInvertedGrey", "vtkMRMLColorTableNodeFileInferno.txt"


def show_pet(pet: Node, ct: Node | None, *, fit: bool) -> None:
    """Show a PET in inverted grey, or in colour under a translucent CT. Beyond the CT it has its full brightness."""
    pet.CreateDefaultDisplayNodes()
    pet.GetDisplayNode().SetAndObserveColorNodeID(_FUSED if ct else _ALONE)
    if unit_of(pet) in units.STANDARDISED:
        set_window(pet, (0, TOP_SUV))
    if ct:
        ct.CreateDefaultDisplayNodes()
        if ct.GetImageData() and ct.GetImageData().GetScalarRange()[0] < AIR_BELOW_HU:
            set_window(ct, _SOFT_TISSUE_HU)
    slicer.util.setSliceViewerLayers(pet, ct, foregroundOpacity=_CT_SHARE, fit=fit)


def window_of(volume: Node) -> tuple[float, float]:
    return volume.GetDisplayNode().GetWindowLevelMin(), volume.GetDisplayNode().GetWindowLevelMax()


def set_top(volume: Node, top: float) -> None:
    """Show a volume from 0 to this value."""
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevelMinMax(0, top)


def colors_of(volume: Node, count: int = 64) -> tuple[tuple[int, ...], ...]:
    """Return the colours that a volume's window runs through, from low to high, as bytes."""
    table = volume.GetDisplayNode().GetColorNode().GetScalarsToColors()
    low, high = table.GetRange()
    return tuple(
        tuple(round(255 * part) for part in _color_at(table, value)) for value in np.linspace(low, high, count)
    )


def _color_at(table: Node, value: float) -> list[float]:
    color = [0.0] * 3
    table.GetColor(value, color)
    return color


def is_shown(volume: Node) -> bool:
    """Tell whether the user can see a volume in any slice view."""
    return any(
        layers.GetBackgroundVolumeID() == volume.GetID()
        or (layers.GetForegroundVolumeID() == volume.GetID() and layers.GetForegroundOpacity() > 0)
        for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    )


def layout_node() -> Node:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def fit_cameras(node: Node) -> None:
    """Make every 3D view look at a node from the front, with the node filling it."""
    bounds = [0.0] * 6
    node.GetRASBounds(bounds)
    low, high = np.reshape(bounds, (3, 2)).T
    middle, radius_mm = (low + high) / 2, np.linalg.norm(high - low) / 2
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        distance_mm = radius_mm / np.tan(np.radians(camera.GetViewAngle() / 2))
        camera.SetFocalPoint(*middle)
        camera.SetPosition(*(middle + np.array([0, distance_mm, 0])))
        camera.SetViewUp(0, 0, 1)
        camera.SetParallelScale(radius_mm)
        camera.ResetClippingRange()


def aim_segment_editor(segmentation: Node, segment_id: str, volume: Node) -> None:
    """Make a segment the one that the Segment Editor module works on."""
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    if editor is None:
        editor = slicer.vtkMRMLSegmentEditorNode()
        editor.SetSingletonTag("SegmentEditor")
        editor = slicer.mrmlScene.AddNode(editor)
    editor.SetAndObserveSegmentationNode(segmentation)
    editor.SetAndObserveSourceVolumeNode(volume)
    editor.SetSelectedSegmentID(segment_id)
    editor.SetOverwriteMode(editor.OverwriteNone)  # By default, a stroke on a GTV would cut a hole in its CTV and PTV.
