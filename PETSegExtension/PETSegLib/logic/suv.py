"""From the volume that a user picks to the one that is measured on. The picked volume's voxels are never changed."""

import os
import zlib
from dataclasses import asdict, replace
from typing import Any

import slicer

from petseg.base import units
from petseg.base.errors import Flag, InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.reading_options import ReadingOptions
from petseg.base.source import Source
from petseg.base.volume import Volume
from petseg.lesion.findings import ImageFile
from petseg.workflows.loaded_scan import checked_scan, loaded_series
from petseg.workflows.reading import converted
from PETSegLib.logic.scans import describe_scan, description_of, image_file_of
from PETSegLib.logic.wording import without_options
from PETSegLib.mrml import dicom
from PETSegLib.mrml.transforms import Node
from PETSegLib.mrml.volumes import set_unit, volume_of, write_volume

_COPY, _ORIGINAL = "PETSeg.Converted", "PETSeg.Original"
_NO_FILES = Flag("no_files", "The volume's DICOM files are not in Slicer's database; import them to get SUV.")


def prepare_scan(node: Node, progress: Progress = no_progress) -> Node:
    """Return the node to measure on when a user picks this one: for PET from the DICOM database, a copy in SUV."""
    stored = description_of(node)
    if stored.get("is_copy") or not dicom.instance_uids(node):
        return node
    known = _copy_of(node) or node
    if description_of(known).get("made_from") == _fingerprint(node):
        return known
    return _derive(node, None, {}, progress)


def typed_facts(node: Node) -> dict[str, Any]:
    """Return what the user has supplied for a prepared node, as fields of `ReadingOptions`."""
    return description_of(node).get("facts", {})


def supply_facts(node: Node, facts: dict[str, Any], progress: Progress = no_progress) -> Node:
    """Prepare a scan again with the user's weight, dose and so on, in place of any given earlier.

    A copy that `prepare_scan` made is updated. Any other node whose values must change gets a copy, which is returned.
    """
    if not description_of(node).get("is_copy"):
        return _derive(node, None, facts, progress)
    original = node.GetNodeReference(_ORIGINAL)
    if original is None or description_of(node)["made_from"] != _fingerprint(original):
        raise InputError(f"The volume that {node.GetName()} was made from is changed or gone; load it again.")
    if dicom.instance_uids(original) and not dicom.series_files(original):
        raise InputError(_NO_FILES.message)
    return _derive(original, node, facts, progress)


def _derive(original: Node, copy: Node | None, facts: dict[str, Any], progress: Progress) -> Node:
    options, stored, loaded = ReadingOptions(**facts), description_of(original), volume_of(original)
    # What was known before any fact was typed, so that typing never compounds.
    known_image = image_file_of(original)
    base = stored.get("base") or {
        "unit": loaded.unit,
        "source": stored.get("source", {}),
        "image": known_image and asdict(known_image),
    }
    loaded = replace(loaded, unit=base["unit"], source=Source(**base["source"]))
    more = {"facts": facts, "base": base, "made_from": _fingerprint(original)}
    image = base["image"] and ImageFile(base["image"]["path"], base["image"]["reading"] | facts)
    if files := dicom.series_files(original):
        try:
            series = loaded_series(files, dicom.instance_uids(original), lambda done, step: progress(done / 2, step))
            scan = checked_scan(loaded, series, options, lambda done, step: progress(0.5 + done / 2, step))
        except InputError as refusal:
            if facts or copy:
                raise
            # Kept, not raised, so that the volume can be picked and then given its phase.
            describe_scan(original, loaded, None, refusal=without_options(str(refusal)), base=base)
            return original
        reading = facts | {"series": series.uid, "frame": series.frame_number(options.frame)}
        image = ImageFile.at(os.path.commonpath([file.parent for file in files]), reading)
    else:
        scan = converted(loaded, options)
        if dicom.instance_uids(original):
            del more["made_from"]  # So that the next pick tries the database again.
            scan = replace(scan, flags=(_NO_FILES,) * (scan.unit == units.UNKNOWN) + scan.flags)
    scan = replace(scan, flags=tuple(replace(flag, message=without_options(flag.message)) for flag in scan.flags))
    # Where the files were checked, the voxels are regular enough to do without Slicer's correcting transform.
    if copy is None and scan.voxels is loaded.voxels and not (files and dicom.is_regularised(original)):
        set_unit(original, scan.unit)
        describe_scan(original, scan, image, **more)
        return original
    copy = _write_copy(original, copy, scan)
    describe_scan(copy, scan, image, is_copy=True, **more | {"made_from": _fingerprint(original)})
    return copy


def _write_copy(original: Node, copy: Node | None, scan: Volume) -> Node:
    if copy is None:
        copy = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
        write_volume(copy, scan)
        dicom.follow_user_transform(copy, original)
        copy.CreateDefaultDisplayNodes()
        copy.SetAttribute(dicom.INSTANCES_ATTRIBUTE, " ".join(dicom.instance_uids(original)))
        copy.SetNodeReferenceID(_ORIGINAL, original.GetID())
        original.SetNodeReferenceID(_COPY, copy.GetID())
    else:  # It stays where the user has put it.
        write_volume(copy, replace(scan, grid=volume_of(copy).grid), copy)
    copy.SetName(f"{original.GetName()} ({'no SUV' if scan.unit == units.UNKNOWN else scan.unit})")
    return copy


def _copy_of(node: Node) -> Node | None:
    copy = node.GetNodeReference(_COPY)
    return copy if copy and copy.GetNodeReference(_ORIGINAL) is node else None  # A clone has its original's references.


def _fingerprint(node: Node) -> list[float]:
    """Return what changes when a volume is filtered or moved, or a sequence steps to another frame."""
    volume = volume_of(node)
    return [zlib.crc32(volume.voxels.data), *volume.grid.corners_lps().round(1).ravel().tolist()]
