"""A converted copy of a volume, which goes wherever its original is moved."""

import json
import zlib
from dataclasses import asdict, replace

import numpy as np
import slicer

from petseg.base import units
from petseg.base.errors import Flag
from petseg.base.volume import Volume
from PETSegLib.logic.scans import amend_description, description_of
from PETSegLib.mrml import dicom
from PETSegLib.mrml.transforms import Node, harden
from PETSegLib.mrml.volumes import grid_of, keep_slice_order, volume_of, write_volume

_COPY, _ORIGINAL, _FOLLOWED = "PETSeg.Converted", "PETSeg.Original", "PETSeg.Followed"
_LEFT_BEHIND = Flag(
    "left_behind", "The original of this copy has been changed and moved, and the copy has not; choose the original."
)


def copy_of(node: Node) -> Node | None:
    copy = node.GetNodeReference(_COPY)
    return copy if copy and original_of(copy) is node else None  # A clone has its original's references.


def original_of(node: Node | None) -> Node | None:
    return node and node.GetNodeReference(_ORIGINAL)


def fingerprint(node: Node) -> list[float]:
    """Return what changes when a volume is filtered or moved, or a sequence steps to another frame."""
    volume = volume_of(node)
    return [zlib.crc32(volume.voxels.data), *volume.grid.corners_lps().round(1).ravel().tolist()]


def write_copy(original: Node, copy: Node | None, scan: Volume) -> Node:
    """Give a copy new voxels, or make one."""
    if copy is None:
        copy = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
        write_volume(copy, scan)
        copy.CreateDefaultDisplayNodes()
        copy.SetAttribute(dicom.INSTANCES_ATTRIBUTE, " ".join(dicom.instance_uids(original)))
        copy.SetNodeReferenceID(_ORIGINAL, original.GetID())
        original.SetNodeReferenceID(_COPY, copy.GetID())
        keep_slice_order(original)
        _put_with(copy, original)
    else:  # It stays where the user has put it.
        write_volume(copy, replace(scan, grid=grid_of(copy)), copy)
    copy.SetName(f"{original.GetName()} ({'no SUV' if scan.unit == units.UNKNOWN else scan.unit})")
    return copy


def follow_original(copy: Node | None) -> None:
    """Catch up with a transform that was applied to the original, or hardened, unless the user has moved the copy."""
    if not (copy and (original := original_of(copy))):
        return
    now, transform = grid_of(original).ijk_to_lps, dicom.user_transform(original)
    last = json.loads(copy.GetAttribute(_FOLLOWED) or "null") or [now, description_of(copy)["ijk_to_lps"]]
    moved, last_transform = now @ np.linalg.inv(last[0]), copy.GetNodeReference(_FOLLOWED)
    is_hardened = not np.allclose(moved, np.eye(4), atol=1e-4)
    if transform is last_transform and not is_hardened:
        return

    def lies(parent: Node | None, ijk_to_lps: np.ndarray) -> bool:
        return copy.GetParentTransformNode() is parent and np.allclose(grid_of(copy).ijk_to_lps, ijk_to_lps, atol=1e-3)

    is_behind = lies(last_transform, last[1])
    if not (is_behind or lies(transform, moved @ last[1])):
        return
    stored, made_from = description_of(copy), fingerprint(original)
    if made_from[0] != stored["made_from"][0]:  # It may have been cropped or warped, which no matrix describes.
        copy.SetNodeReferenceID(_ORIGINAL, None)
        amend_description(copy, flags=[*stored["flags"], asdict(_LEFT_BEHIND)])
        return
    if is_behind and is_hardened:
        harden(copy, moved)
    amend_description(copy, made_from=made_from)
    _put_with(copy, original)


def _put_with(copy: Node, original: Node) -> None:
    dicom.follow_user_transform(copy, original)
    copy.SetNodeReferenceID(_FOLLOWED, copy.GetTransformNodeID())
    copy.SetAttribute(_FOLLOWED, json.dumps([grid_of(node).ijk_to_lps.tolist() for node in (original, copy)]))
