"""Reading a DICOM Spatial Registration."""

from pathlib import Path

import numpy as np
from pydicom.uid import SpatialRegistrationStorage

from petseg.base.errors import InputError
from petseg.dicom.folder import read_object
from petseg.dicom.tags import Tags


def read_registration(path: Path, from_uid: str, to_uid: str) -> np.ndarray:
    """Return the 4 × 4 matrix that takes points from one frame of reference to another.

    If `from_uid` is unknown, the registration must join just two frames.
    """
    tags = Tags((read_object(path, (SpatialRegistrationStorage,), "a rigid DICOM registration"),))
    registered: dict[str, np.ndarray] = {}
    for registration in tags.items("RegistrationSequence"):
        matrix = np.eye(4)
        for step in registration.item("MatrixRegistrationSequence").items("MatrixSequence") or [Tags(())]:
            values = step.numbers("FrameOfReferenceTransformationMatrix")
            if len(values) != 16 or abs(np.linalg.det(np.reshape(values, (4, 4)))) < 1e-6:
                raise InputError(f"{path} holds a damaged matrix.")
            matrix = np.reshape(values, (4, 4)) @ matrix
        uid = registration.text("FrameOfReferenceUID")
        if uid and not np.allclose(registered.setdefault(uid, matrix), matrix):
            raise InputError(f"{path} moves scans within one frame of reference; give that as an ITK transform file.")
    into_own_frame = {tags.text("FrameOfReferenceUID"): np.eye(4)} | registered
    others = set(into_own_frame) - {to_uid, ""}
    from_uid = from_uid or (others.pop() if len(others) == 1 else "")
    for uid, whose in ((to_uid, "reference"), (from_uid, "mask")):
        if not uid or uid not in into_own_frame:
            raise InputError(f"{path} does not register the {whose}'s frame of reference.")
    return np.linalg.inv(into_own_frame[to_uid]) @ into_own_frame[from_uid]
