"""Decoding and rescaling a series' pixels."""

import tempfile
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileDataset
from pydicom.pixels import pixel_array
from pydicom.uid import (
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    UncompressedTransferSyntaxes,
    generate_uid,
)

from petseg.base import units
from petseg.base.errors import InputError
from petseg.base.limits import MAX_IMAGE_VOXELS, refuse_past
from petseg.base.progress import Progress, no_progress, tracked
from petseg.dicom.plane import Plane
from petseg.dicom.stack import Stack
from petseg.dicom.tags import Tags, tag_name

COUNTS, SUV_BSA, SUV_IBW, SUL_JAMES_120 = "counts", "SUVbsa", "SUVibw", "SUL (James, 120)"
_RESCALE_TAGS = ("RescaleSlope", "RescaleIntercept")
_UNIT_OF_SUV_TYPE = {
    "": units.SUV_BW,
    "BW": units.SUV_BW,
    "BSA": SUV_BSA,
    "IBW": SUV_IBW,
    "LBM": SUL_JAMES_120,
    "LBMJAMES128": units.SUL_JAMES,
    "LBMJANMA": units.SUL_JANMAHASATIAN,
}
_UNIT_OF_TERM = {
    "BQML": units.BQ_PER_ML,
    "CM2ML": SUV_BSA,
    "1CM": units.PER_CM,
    "CNTS": COUNTS,
    "CPS": "counts/s",
    "PROPCNTS": "proportional to counts",
    "PROPCPS": "proportional to counts/s",
    "NONE": units.UNKNOWN,
    "": units.UNKNOWN,
}
_UNIT_OF_UCUM = {
    "Bq/ml": units.BQ_PER_ML,
    "g/ml{SUVbw}": units.SUV_BW,
    "g/ml{SUVlbm}": SUL_JAMES_120,
    "g/ml{SUVlbm(James128)}": units.SUL_JAMES,
    "g/ml{SUVlbm(Janma)}": units.SUL_JANMAHASATIAN,
    "g/ml{SUVibw}": SUV_IBW,
    "cm2/ml{SUVbsa}": SUV_BSA,
    "{counts}": COUNTS,
    "/cm": units.PER_CM,
    "[hnsf'U]": units.HU,
}


def unit_of_ucum(code: str) -> str:
    """Return our name for a coded unit. Older software puts the annotation first, as in "{SUVbw}g/ml"."""
    annotation, brace, rest = code.replace("mL", "ml").partition("}")
    return _UNIT_OF_UCUM.get(rest + annotation + brace, code)


def suv_unit(tags: Tags) -> str:
    """Return the kind of SUV that a scanner made."""
    suv_type = tags.text("SUVType")
    return _UNIT_OF_SUV_TYPE.get(suv_type, f"SUV ({suv_type})")


def stored_unit(tags: Tags) -> str:
    """Return the unit of the rescaled values."""
    if mapping := _value_mapping(tags):
        return _mapping_unit(mapping)
    if tags.text("Modality") == "CT":
        return units.HU
    term = tags.text("Units").upper() or (tags.text("RescaleType") if tags.text("RescaleType") == "BQML" else "")
    return suv_unit(tags) if term == "GML" else _UNIT_OF_TERM.get(term, term)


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
            slope, intercept = _rescale(plane, stated)
            np.multiply(stored[plane.frame_index or 0], slope * factors[index], out=voxels[index], casting="unsafe")
            voxels[index] += np.float32(intercept * factors[index])
    frames = voxels.reshape(len(stack.frames), -1, *stack.first.shape)
    return frames if stack.is_even else _evened(frames, stack)


def _value_mapping(tags: Tags) -> Tags | None:
    """Return the real-world mapping that gives the unit where, as in Enhanced PET, there is no Units tag."""
    if tags.text("Units"):
        return None
    mappings = [item for item in tags.items("RealWorldValueMappingSequence") if item.number("RealWorldValueSlope")]
    return min(mappings, key=lambda item: _mapping_unit(item) not in (units.BQ_PER_ML, units.SUV_BW), default=None)


def _mapping_unit(mapping: Tags) -> str:
    return unit_of_ucum(mapping.item("MeasurementUnitsCodeSequence").text("CodeValue")) or units.UNKNOWN


def _rescale(plane: Plane, stated: list[str]) -> tuple[float, float]:
    """Return the slope and intercept. `stated` names those that the series has, and so every slice needs."""
    if mapping := _value_mapping(plane):
        return mapping.numbers("RealWorldValueSlope")[0], mapping.number("RealWorldValueIntercept") or 0.0
    slope, intercept = values = [plane.number(keyword) for keyword in _RESCALE_TAGS]
    for keyword, value in zip(_RESCALE_TAGS, values, strict=True):
        if value is None and (keyword in stated or (keyword == "RescaleSlope" and plane.text("Units"))):
            raise InputError(f"{plane.path} has no valid {tag_name(keyword)}, so its values are unknown.")
    return 1.0 if slope is None else slope, intercept or 0.0


def decode_file(plane: Plane) -> np.ndarray:
    """Return the stored values of the slice's whole file, as [frame, j, i]. MONOCHROME1 is only a display hint."""
    dataset, frames = plane.dataset, len(plane.items("PerFrameFunctionalGroupsSequence")) or 1
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        is_plain = syntax in (ImplicitVRLittleEndian, ExplicitVRLittleEndian)
        if is_plain and plane.number("BitsStored") == plane.number("BitsAllocated") == 16:
            kind = "<i2" if plane.number("PixelRepresentation") else "<u2"
            stored = np.frombuffer(dataset.PixelData, kind, frames * plane.shape[0] * plane.shape[1])
        else:
            stored = _decode_any(dataset)
        return stored.reshape(frames, *plane.shape)
    except Exception as error:  # Each decoder has its own kinds.
        compression = "" if syntax in UncompressedTransferSyntaxes else ", or its compression cannot be read"
        raise InputError(f"{plane.path} is cut short or damaged{compression}.") from error


def _decode_any(dataset: FileDataset) -> np.ndarray:
    try:
        return pixel_array(dataset)
    except (RuntimeError, NotImplementedError):  # Slicer's pydicom has no decoder for lossless and 12-bit JPEG.
        return _decode_with_gdcm(dataset)


def _decode_with_gdcm(dataset: FileDataset) -> np.ndarray:
    """Hand SimpleITK a copy with nothing but the pixels, or it would rescale and invert them."""
    import SimpleITK as sitk

    bare = Dataset()
    for keyword in ("Rows", "Columns", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"):
        bare.add(dataset[keyword])
    bare.NumberOfFrames, bare.SamplesPerPixel = dataset.get("NumberOfFrames", 1), 1
    bare.PhotometricInterpretation = "MONOCHROME2"
    bare.SOPClassUID, bare.SOPInstanceUID = MultiFrameGrayscaleWordSecondaryCaptureImageStorage, generate_uid()
    bare.ensure_file_meta()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    with tempfile.TemporaryDirectory() as scratch:
        bare.save_as(path := Path(scratch, "pixels.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))


def _evened(voxels: np.ndarray, stack: Stack) -> np.ndarray:
    between = np.interp(np.arange(stack.grid.shape[0]), stack.slice_k, np.arange(len(stack.slice_k)))
    evened = np.empty((len(voxels), *stack.grid.shape), np.float32)
    for k, place in enumerate(between):
        below = min(int(place), len(stack.slice_k) - 2)
        evened[:, k] = (below + 1 - place) * voxels[:, below] + (place - below) * voxels[:, below + 1]
    return evened
