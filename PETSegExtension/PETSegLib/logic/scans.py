"""A volume node together with what is known of its scan. That is kept on the node, so it is saved with the scene."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from petseg.base.errors import Flag
from petseg.base.progress import Progress, no_progress
from petseg.base.source import Source
from petseg.base.volume import Volume
from petseg.lesion.findings import ImageFile
from PETSegLib.mrml.transforms import Node
from PETSegLib.mrml.volumes import add_volume, volume_of

_ATTRIBUTE = "PETSeg.Scan"


def _described(node: Node) -> dict[str, Any]:
    return json.loads(node.GetAttribute(_ATTRIBUTE) or "{}")


def describe_scan(node: Node, volume: Volume, image: ImageFile | None) -> None:
    """Keep a volume's source and flags on its node, and how `read_volume` would read it again."""
    flags = [asdict(flag) for flag in volume.flags]
    stored = {"format_version": 1, "source": asdict(volume.source), "flags": flags, "image": image and asdict(image)}
    node.SetAttribute(_ATTRIBUTE, json.dumps(stored))


def add_scan(volume: Volume, name: str, image: ImageFile | None = None) -> Node:
    node = add_volume(volume, name)
    describe_scan(node, volume, image)
    return node


def prepare_scan(node: Node, progress: Progress = no_progress) -> Node:
    """Return the node to measure on, when a user picks this one."""
    return node


def scan_of(node: Node) -> Volume:
    """Return a node's voxels with their source. The time taken does not depend on their number."""
    stored = _described(node)
    flags = tuple(Flag(**flag) for flag in stored.get("flags", ()))
    return replace(volume_of(node), source=Source(**stored.get("source", {})), flags=flags)


def image_file_of(node: Node) -> ImageFile | None:
    """Return where a node's scan lies on disk, if that is known."""
    if image := _described(node).get("image"):
        return ImageFile(**image)
    path = node.GetStorageNode() and node.GetStorageNode().GetFileName()
    return ImageFile.at(path) if path and Path(path).is_file() else None
