"""A series' pixels, rescaled and on a regular grid."""

import numpy as np

from petseg.base.errors import InputError
from petseg.base.limits import MAX_IMAGE_VOXELS, refuse_past
from petseg.base.progress import Progress, no_progress, tracked
from petseg.dicom.decoding import decode_file
from petseg.dicom.plane import Plane
from petseg.dicom.stack import Stack
from petseg.dicom.stored_units import value_mapping
from petseg.dicom.tags import tag_name

_RESCALE_TAGS = ("RescaleSlope", "RescaleIntercept")


def read_pixels(stack: Stack, factors: np.ndarray, progress: Progress = no_progress) -> np.ndarray:
    """Return float32 [frame, k, j, i] voxels: each slice rescaled, and multiplied by its one of `factors`."""
    refuse_past(MAX_IMAGE_VOXELS, len(stack.frames) * int(np.prod(stack.grid.shape)), "The series", "voxels")
    voxels = np.empty((len(stack.planes), *stack.first.shape), np.float32)
    stated = [keyword for keyword in _RESCALE_TAGS if any(plane.text(keyword) for plane in stack.planes)]
    in_file: dict[str, list[int]] = {}
    for index, plane in enumerate(stack.planes):
        in_file.setdefault(str(plane.dataset.filename), []).append(index)
    for indices in tracked(list(in_file.values()), progress, "Reading DICOM pixels"):
        stored = decode_file(stack.planes[indices[0]])
        for index in indices:
            plane = stack.planes[index]
            slope, intercept = (np.float32(value * factors[index]) for value in _rescale(plane, stated))
            np.multiply(stored[plane.frame_index or 0], slope, out=voxels[index], casting="unsafe")
            if intercept:
                voxels[index] += intercept
    frames = voxels.reshape(len(stack.frames), -1, *stack.first.shape)
    return frames if stack.is_even else _evened(frames, stack)


def _rescale(plane: Plane, stated: list[str]) -> tuple[float, float]:
    """Return the slope and intercept. `stated` names those that the series has, and so every slice needs."""
    if mapping := value_mapping(plane):
        return mapping.numbers("RealWorldValueSlope")[0], mapping.number("RealWorldValueIntercept") or 0.0
    slope, intercept = values = [plane.number(keyword) for keyword in _RESCALE_TAGS]
    for keyword, value in zip(_RESCALE_TAGS, values, strict=True):
        if value is None and (keyword in stated or (keyword == "RescaleSlope" and plane.text("Units"))):
            raise InputError(f"{plane.path} has no valid {tag_name(keyword)}, so its values are unknown.")
    return 1.0 if slope is None else slope, intercept or 0.0


def _evened(voxels: np.ndarray, stack: Stack) -> np.ndarray:
    between = np.interp(np.arange(stack.grid.shape[0]), stack.slice_k, np.arange(len(stack.slice_k)))
    evened = np.empty((len(voxels), *stack.grid.shape), np.float32)
    for k, place in enumerate(between):
        below = min(int(place), len(stack.slice_k) - 2)
        evened[:, k] = (below + 1 - place) * voxels[:, below] + (place - below) * voxels[:, below + 1]
    return evened
