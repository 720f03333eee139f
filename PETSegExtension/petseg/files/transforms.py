"""ITK transform files (.tfm, .txt, .mat, .h5), as Slicer and SimpleITK save them."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from petseg.base.errors import InputError
from petseg.files.images import itk_path


def read_transform(path: Path) -> np.ndarray:
    """Return the 4 × 4 LPS matrix that moves the moving image onto the fixed one. The file holds its inverse."""
    try:
        transform = sitk.ReadTransform(itk_path(path))
    except RuntimeError as error:
        raise InputError(f"{path} is neither an ITK transform file nor a DICOM registration.") from error
    if transform.GetDimension() != 3 or not transform.IsLinear():
        raise InputError(f"{path} is not a rigid or affine 3D transform.")
    origin, *tips = (np.array(transform.TransformPoint(point)) for point in np.eye(4, 3, -1).tolist())
    fixed_to_moving = np.eye(4)
    fixed_to_moving[:3] = np.column_stack([*(tips - origin), origin])
    if not abs(np.linalg.det(fixed_to_moving)) > 1e-6:
        raise InputError(f"{path} holds a transform that cannot be inverted.")
    return np.linalg.inv(fixed_to_moving)
