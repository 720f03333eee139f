"""NIfTI, NRRD and MetaImage files."""

import gzip
import math
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from petseg.base import units
from petseg.base.errors import Flag, InputError
from petseg.base.itk import grid_of, to_itk
from petseg.base.limits import MAX_IMAGE_VOXELS, refuse_past
from petseg.base.volume import Frames, Volume

SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
_NOTES = "ITK_FileNotes"  # The one free text that all three formats keep; NIfTI calls it `descrip`.
_UNIT_PREFIX = "PETSeg unit: "
_NIFTI_FLOATS = ("16", "64")  # Its codes for float32 and float64.
_NIFTI_HEADER_BYTES = 348
_CHUNK_VOXELS = 2**20
_NRRD_HEADER_BYTES = 2**16
_LABEL_ROUNDING = 0.1  # What 8 bits leave of up to 50 labels.
_OTHER_LENGTH = re.compile(rb'^(?:space )?units:.*"(m|cm|um|microns?)"', re.MULTILINE)
NO_GEOMETRY = Flag("no_geometry", "The image has 1 mm voxels at the origin, as a file that has lost its geometry does.")


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and not path.is_dir()


def itk_path(path: Path) -> str:
    """Return a path for SimpleITK, which aborts the whole process on a name that is not Unicode."""
    try:
        str(path).encode()
    except UnicodeEncodeError as error:
        raise InputError(f"The path {str(path)!a} is not valid Unicode; rename it.") from error
    return str(path)


def read_image(path: Path) -> Volume | Frames:
    """Read a 3D image as a `Volume` and a 4D one as `Frames`. The unit is known only if PETSeg wrote the file."""
    try:
        path.open("rb").close()
    except OSError as error:
        absent = isinstance(error, FileNotFoundError)
        raise InputError(f"There is no file {path}." if absent else f"Cannot read {path}: {error.strerror}.") from error
    try:
        with _reader(path) as reader:
            _check_header(reader, path)
            unmeasured = _checked_nifti(reader, path)
            image = reader.Execute()
    except (RuntimeError, OSError, EOFError, zlib.error) as error:
        fault = "its axes are sheared" if "orthonormal" in str(error) else "it is cut short, damaged or not an image"
        raise InputError(f"Cannot read {path}: {fault}.") from error
    notes = image.GetMetaData(_NOTES) if image.HasMetaDataKey(_NOTES) else ""
    unit = notes.removeprefix(_UNIT_PREFIX) if notes.startswith(_UNIT_PREFIX) else units.UNKNOWN
    voxels, grid = sitk.GetArrayFromImage(image), grid_of(image)
    if image.GetNumberOfComponentsPerPixel() > 1:  # Slicer saves a sequence with the frames innermost.
        voxels = np.moveaxis(voxels, -1, 0)
    frames = voxels.reshape(-1, *grid.shape)
    if unmeasured.size:
        frames.flat[unmeasured] = np.nan
    flags = (NO_GEOMETRY,) if (grid.spacing_mm == 1).all() and not grid.origin_lps.any() else ()
    return Volume(frames[0], grid, unit, flags=flags) if len(frames) == 1 else Frames(frames, grid, unit, flags=flags)


def read_mask(path: Path) -> Volume:
    """Read a label map. A program that stores it as scaled integers, as nibabel may, leaves labels just off whole."""
    if not isinstance(mask := read_image(path), Volume):
        raise InputError(f"{path} has several frames or layers, but a mask has one.")
    if mask.voxels.dtype.kind == "f" and (whole := np.rint(mask.voxels)).any():
        return replace(mask, voxels=whole) if np.allclose(whole, mask.voxels, 0, _LABEL_ROUNDING) else mask
    return mask


@contextmanager
def _reader(path: Path) -> Iterator[sitk.ImageFileReader]:
    """Yield a reader that has read the header."""
    reader = sitk.ImageFileReader()
    if path.suffix.lower() in (".mha", ".mhd"):
        reader.SetImageIO("MetaImageIO")  # ITK does not know these suffixes in capitals.
    with ExitStack() as cleanup:
        # Asked for a.nii.gz, ITK takes the voxels of an a.nii beside it. Nor does it know the suffix in mixed case.
        if path.suffix.lower() == ".gz" and (path.with_suffix("").exists() or not path.name.endswith(".nii.gz")):
            path = shutil.copyfile(path, Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "image.nii.gz"))
        reader.SetFileName(itk_path(path))
        reader.ReadImageInformation()
        yield reader


def _check_header(reader: sitk.ImageFileReader, path: Path) -> None:
    size = reader.GetSize()
    if len(size) < 3 or min(size[:3]) < 2:
        raise InputError(f"{path} is a 2D image ({' × '.join(map(str, size))}), and a 3D scan is needed.")
    if reader.GetPixelID() in (sitk.sitkVectorUInt8, sitk.sitkComplexFloat32, sitk.sitkComplexFloat64):
        raise InputError(f"{path} holds colours or complex numbers, not measured values.")
    refuse_past(MAX_IMAGE_VOXELS, math.prod(size) * reader.GetNumberOfComponents(), str(path), "voxels")
    if path.suffix.lower() in (".nrrd", ".nhdr"):  # ITK takes any unit of length in these for millimetres.
        with path.open("rb") as file:
            header = file.read(_NRRD_HEADER_BYTES).partition(b"\n\n")[0]
        if other := _OTHER_LENGTH.search(header):
            raise InputError(f"{path} gives its voxel size in {other[1].decode()}; save it in millimetres.")


def _checked_nifti(reader: sitk.ImageFileReader, path: Path) -> np.ndarray:
    """Raise `EOFError` for a NIfTI file that is cut short, and return the flat indices of voxels that are no number.

    ITK reads both as zeros and reports nothing.
    """
    if not reader.HasMetaDataKey("vox_offset"):
        return np.empty(0, int)
    start, width = (
        max(_NIFTI_HEADER_BYTES, int(float(reader.GetMetaData("vox_offset")))),
        int(reader.GetMetaData("bitpix")) // 8,
    )
    count = math.prod(reader.GetSize()) * reader.GetNumberOfComponents()
    is_float, found = reader.GetMetaData("datatype") in _NIFTI_FLOATS, [np.empty(0, int)]
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        byte_order = "<" if file.read(start)[0] else ">"  # It starts with the header's size, whose low byte is not 0.
        for first in range(0, count, _CHUNK_VOXELS):
            wanted = width * min(_CHUNK_VOXELS, count - first)
            if len(stored := file.read(wanted)) < wanted:
                raise EOFError
            if is_float:
                found.append(first + np.flatnonzero(~np.isfinite(np.frombuffer(stored, f"{byte_order}f{width}"))))
        file.read(1)  # Reaching the end makes gzip test its checksum.
    return np.concatenate(found)


def write_image(image: Volume | Frames, path: Path) -> None:
    """Write in the format that the suffix names, with the unit in the header."""
    if not is_image_file(path):
        raise InputError(f"{path.name} does not end in one of {', '.join(SUFFIXES)}.")
    cosines = image.grid.steps_lps / image.grid.spacing_mm[:, None]
    if ".nii" in map(str.lower, path.suffixes[-2:]) and not np.allclose(cosines @ cosines.T, np.eye(3), atol=1e-3):
        # ITK would straighten the grid in silence.
        raise InputError("The image's slices are tilted, which NIfTI cannot hold; resample it onto straight axes.")
    itk_image = to_itk(image.voxels, image.grid)
    if image.unit != units.UNKNOWN:
        itk_image.SetMetaData(_NOTES, _UNIT_PREFIX + image.unit)
    if path.suffix.lower() != ".gz":
        _write_checked(itk_image, known := path.with_suffix(path.suffix.lower()))  # ITK cannot write ".NII" or ".MHA".
        known.replace(path)
        return
    # ITK compresses NIfTI at its slow default level, whatever it is asked.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        _write_checked(itk_image, plain := Path(scratch, "image.nii"))
        with plain.open("rb") as source, gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as packed:
            shutil.copyfileobj(source, packed)


def _write_checked(image: sitk.Image, path: Path) -> None:
    try:
        sitk.WriteImage(image, itk_path(path), useCompression=True, compressionLevel=1)
        # ITK does not notice a full disk under a NIfTI file.
        with _reader(path) as reader:
            _checked_nifti(reader, path)
    except (RuntimeError, EOFError) as error:
        raise OSError("the image could not be written whole; the disk may be full") from error
