"""NIfTI, NRRD and MetaImage files."""

import gzip
import io
import math
import zlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from petseg.base import units
from petseg.base.errors import InputError
from petseg.base.itk import grid_of, to_itk
from petseg.base.limits import MAX_IMAGE_VOXELS, refuse_past
from petseg.base.volume import Frames, Volume

SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
_NOTES = "ITK_FileNotes"  # The one free text that all three formats keep; NIfTI calls it `descrip`.
_UNIT_PREFIX = "PETSeg unit: "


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
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_path(path))
    if path.suffix.lower() in (".mha", ".mhd"):
        reader.SetImageIO("MetaImageIO")  # ITK does not know these suffixes in capitals.
    try:
        reader.ReadImageInformation()
        _check_header(reader, path)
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
    return Volume(frames[0], grid, unit) if len(frames) == 1 else Frames(frames, grid, unit)


def _check_header(reader: sitk.ImageFileReader, path: Path) -> None:
    size = reader.GetSize()
    if len(size) < 3 or min(size[:3]) < 2:
        raise InputError(f"{path} is a 2D image ({' × '.join(map(str, size))}), and a 3D scan is needed.")
    if reader.GetPixelID() in (sitk.sitkVectorUInt8, sitk.sitkComplexFloat32, sitk.sitkComplexFloat64):
        raise InputError(f"{path} holds colours or complex numbers, not measured values.")
    count = math.prod(size) * reader.GetNumberOfComponents()
    refuse_past(MAX_IMAGE_VOXELS, count, str(path), "voxels")
    if reader.HasMetaDataKey("vox_offset"):
        # ITK fills the missing end of a NIfTI file with zeros and reports nothing.
        needed = float(reader.GetMetaData("vox_offset")) + count * int(reader.GetMetaData("bitpix")) // 8
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if file.seek(0, io.SEEK_END) < needed:
                raise EOFError


def write_image(image: Volume | Frames, path: Path) -> None:
    """Write in the format that the suffix names, with the unit in the header."""
    if not is_image_file(path):
        raise InputError(f"{path.name} does not end in one of {', '.join(SUFFIXES)}.")
    cosines = image.grid.steps_lps / image.grid.spacing_mm[:, None]
    if ".nii" in map(str.lower, path.suffixes[-2:]) and not np.allclose(cosines @ cosines.T, np.eye(3), atol=1e-3):
        # ITK would straighten the grid in silence.
        raise InputError(f"The image's slices are tilted, which {path.name} cannot hold as NIfTI; NRRD can.")
    itk_image = to_itk(image.voxels, image.grid)
    if image.unit != units.UNKNOWN:
        itk_image.SetMetaData(_NOTES, _UNIT_PREFIX + image.unit)
    try:
        sitk.WriteImage(itk_image, itk_path(path), useCompression=True, compressionLevel=1)
        # ITK does not notice a full disk under a NIfTI file.
        reader = sitk.ImageFileReader()
        reader.SetFileName(itk_path(path))
        reader.ReadImageInformation()
        _check_header(reader, path)
    except (RuntimeError, EOFError) as error:
        raise OSError(f"{path.name} could not be written whole; the disk may be full") from error
