"""A volume sequence in the scene as a dynamic scan."""

from functools import partial
from pathlib import Path

from petseg.base.errors import InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.volume import Frames
from petseg.files.frame_times import with_sidecar
from petseg.files.images import is_image_file
from petseg.workflows.dynamic.loaded import checked_frames, stacked_frames
from PETSegLib.logic.waiting import cancellable
from PETSegLib.mrml import dicom, sequences
from PETSegLib.mrml.transforms import Node
from PETSegLib.mrml.volumes import grid_of, volume_of


def frames_of(sequence: Node, progress: Progress = no_progress) -> Frames:
    """Return a sequence with the times in its DICOM files or sidecar. Its index values are never taken as times."""
    nodes = sequences.frame_nodes(sequence)
    volumes = [volume_of(node) for node in nodes]
    if (proxy := sequences.proxy_of(sequence)) and not any(grid_of(proxy).matches(each.grid) for each in volumes):
        raise InputError(
            f"Only the frame on show of {sequence.GetName()} has been moved or cropped; go to another frame, then "
            "apply any transform without hardening it."
        )
    if files := dicom.series_files(nodes[0]):
        check = partial(checked_frames, volumes, [dicom.instance_uids(node) for node in nodes], files)
        return cancellable(check, progress, "Checking the frames")
    path = Path((sequence.GetStorageNode() and sequence.GetStorageNode().GetFileName()) or "")
    return with_sidecar(stacked_frames(volumes), path) if is_image_file(path) else stacked_frames(volumes)
