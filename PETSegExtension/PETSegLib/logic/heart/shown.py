"""A heart in the scene: its segment and surface, the tissue segments and the attenuation map."""

import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from petseg.base.block import Block
from petseg.base.box import Box
from petseg.base.errors import Flag, InputError
from petseg.base.mask_surface import surface_of
from petseg.base.progress import Progress, no_progress
from petseg.thorax.heart import Heart
from petseg.thorax.tissues import Tissue
from petseg.workflows.export_inputs import describe_method
from petseg.workflows.heart import save_heart, segment_heart, with_mask
from PETSegLib.logic.copies import follow_original
from PETSegLib.logic.scans import scan_of
from PETSegLib.logic.state import State
from PETSegLib.mrml import models, segments
from PETSegLib.mrml.transforms import Node
from PETSegLib.mrml.volumes import add_volume

HEART_COLOR = (0.86, 0.16, 0.16)
_SEGMENT = "Heart"
_ROLES = ("heart", "surface", "tissues", "mu")
_TISSUES = {
    Tissue.EDGE: ("Body edge and bed", (0.6, 0.6, 0.6)),
    Tissue.LUNG: ("Lungs", (0.0, 0.51, 0.86)),
    Tissue.SOFT: ("Soft tissue", (0.9, 0.75, 0.55)),
}


def _checksum(mask: Block) -> int:
    mask = mask.trimmed()
    return zlib.crc32(np.ascontiguousarray(mask.voxels > 0).data, zlib.crc32(str(mask.window).encode()))


class ShownHeart:
    """The latest result on the chosen scan. The heart's segment may be edited by hand, and is read as it stands."""

    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def segmentation(self) -> Node | None:
        """The node with the heart's segment, if that and its scan are both still there."""
        node = self._state.reference("heart")
        return node if node and self._state.reference("scan") and _SEGMENT in segments.segment_ids(node) else None

    @property
    def start(self) -> Box | None:
        stored = self._state.get("result")
        return stored and Box(**stored["start"])

    @property
    def method(self) -> str:
        return self._state.get("result")["method"]

    @property
    def flags(self) -> list[Flag]:
        return [Flag(**flag) for flag in self._state.get("result")["flags"]]

    def mask(self) -> Block:
        if self.segmentation is None:
            raise InputError("There is no heart yet; choose a scan and press Apply.")
        scan = self._state.reference("scan")
        follow_original(scan)
        segments.follow_volume(self.segmentation, scan)
        return segments.read_segment(self.segmentation, _SEGMENT, scan)

    @property
    def is_edited(self) -> bool:
        return bool(self.segmentation) and _checksum(self.mask()) != self._state.get("result")["checksum"]

    def show(self, heart: Heart, scan: Node) -> None:
        """Put a heart in place of the last. Segments that the user added beside the heart's are kept."""
        name, mask = scan.GetName(), Block.of(heart.mask.voxels, heart.mask.grid)
        for role in _ROLES[1:]:
            self._state.remove(role)
        tissues = segments.add_segmentation(f"{name} tissues", scan)
        tissues.GetDisplayNode().SetOpacity2DFill(0.15)
        for tissue, (title, color) in _TISSUES.items():
            region = Block.of(heart.tissues.voxels == np.uint8(tissue), heart.tissues.grid)
            segments.write_segment(tissues, segments.add_segment(tissues, title, color), region, scan)
        node = self._state.reference("heart") or segments.add_segmentation(f"{name} heart", scan)
        if _SEGMENT not in segments.segment_ids(node):
            segments.add_segment(node, _SEGMENT, HEART_COLOR, _SEGMENT)
        node.GetDisplayNode().SetOpacity2DFill(0.15)
        segments.follow_volume(node, scan)
        segments.write_segment(node, _SEGMENT, mask, scan)
        segments.segment_of(node, _SEGMENT).SetTag(segments.DESCRIPTION_TAG, describe_method(heart.method))
        surface = models.add_model(f"{name} heart surface", HEART_COLOR)
        models.write_model(surface, heart.surface, scan)
        mu = add_volume(heart.mu, f"{name} segmented attenuation", scan)
        for role, made in zip(_ROLES, (node, surface, tissues, mu), strict=True):
            self._state.set_reference(role, made)
        stored = {"method": heart.method, "start": asdict(heart.start.box), "manual": heart.start_is_manual}
        checksum = _checksum(self.mask())
        self._state.set("result", stored | {"flags": [asdict(flag) for flag in heart.flags], "checksum": checksum})
        self._state.set("surface_of", checksum)

    def follow_edits(self) -> None:
        """Bring the other nodes and the exported description into line with the segment and its transform."""
        scan, mask = self._state.reference("scan"), self.mask()
        heart, *others = (node for role in _ROLES for node in self._state.references(role))
        for node in others:
            node.SetAndObserveTransformNodeID(heart.GetTransformNodeID())
        if _checksum(mask) == self._state.get("surface_of"):
            return
        self._state.set("surface_of", _checksum(mask))
        description = describe_method(self.method, edited=self.is_edited)
        segments.segment_of(self.segmentation, _SEGMENT).SetTag(segments.DESCRIPTION_TAG, description)
        if (model := self._state.reference("surface")) and mask.voxels.any():
            models.write_model(model, surface_of(mask), scan)

    def hide_tissues(self) -> None:
        for node in self._state.references("tissues"):
            node.SetDisplayVisibility(False)

    def release(self) -> None:
        """Leave the result in the scene, hidden, as no longer the module's."""
        for role in _ROLES:
            if role != "mu" and (node := self._state.reference(role)):
                node.SetDisplayVisibility(False)
            self._state.set_reference(role, None)
        self._state.set("result", None)

    def save(self, folder: Path, *, overwrite: bool = False, progress: Progress = no_progress) -> None:
        """Write the folder that `petseg heart` writes, with the heart as it now stands."""
        mask, start = self.mask(), self.start if self._state.get("result")["manual"] else None
        heart = segment_heart(scan_of(self._state.reference("scan")), self.method, start=start, progress=progress)
        save_heart(with_mask(heart, mask), folder, overwrite=overwrite, progress=progress)
