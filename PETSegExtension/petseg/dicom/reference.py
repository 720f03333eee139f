"""The series that structures are written on and read onto, usually the planning CT. Only its headers are read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydicom import Dataset

from petseg.base.block import Block
from petseg.base.errors import Flag, InputError
from petseg.base.grid import Grid
from petseg.base.source import Source
from petseg.dicom.outlines import fill, trace
from petseg.dicom.plane import Plane
from petseg.dicom.source import header_source
from petseg.dicom.stack import Stack
from petseg.dicom.tags import tag_name
from petseg.dicom.writing import item

_COPIED_EVEN_IF_EMPTY = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "PositionReferenceIndicator"),
    *("StudyInstanceUID", "StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
    "FrameOfReferenceUID",
)
_COPIED_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription", "PatientIdentityRemoved", "DeidentificationMethod")
_ON_SLICE_STEPS = 0.1  # How near to a slice a contour that was drawn on it lies, after rounding.


@dataclass(frozen=True, eq=False)
class Reference:
    """One frame or phase of a series."""

    stack: Stack

    def __post_init__(self) -> None:
        for keyword in (
            "FrameOfReferenceUID",
            "StudyInstanceUID",
            "SeriesInstanceUID",
            "SOPInstanceUID",
            "SOPClassUID",
        ):
            if not self.stack.first.text(keyword):
                raise InputError(f"The reference series lacks {tag_name(keyword)}, so nothing can refer to it.")

    @property
    def grid(self) -> Grid:
        return self.stack.grid

    @property
    def slices(self) -> list[Plane]:
        return self.stack.frames[0]

    @cached_property
    def source(self) -> Source:
        return header_source(self.stack.first)

    @property
    def flags(self) -> tuple[Flag, ...]:
        flags = tuple(flag for flag in self.stack.flags if flag.code == "partial_series")
        if np.abs(self.stack.first.cosines[2::3]).max() > 0.001:
            flags += (Flag("not_axial", "The reference's slices are not axial, which most planning systems refuse."),)
        return flags

    def header(self) -> Dataset:
        """Return a new dataset with the patient, study and frame of reference."""
        texts = {keyword: self.stack.first.text(keyword) for keyword in _COPIED_EVEN_IF_EMPTY + _COPIED_IF_PRESENT}
        if not texts["DeidentificationMethod"]:
            del texts["PatientIdentityRemoved"]  # It may not stand without the method.
        return item(**{keyword: text for keyword, text in texts.items() if text or keyword in _COPIED_EVEN_IF_EMPTY})

    def is_other_patient(self, patient_id: str) -> bool:
        ids = patient_id.casefold(), self.source.patient_id.casefold()
        return all(ids) and ids[0] != ids[1]

    def refuse_foreign(self, path: Path, patient_id: str, frame_uids: Sequence[str]) -> None:
        """Refuse a DICOM object that is not of this patient and frame of reference."""
        if self.is_other_patient(patient_id):
            raise InputError(f"{path} belongs to another patient than the reference series.")
        if self.source.frame_of_reference_uid not in frame_uids:
            raise InputError(f"{path} is in another frame of reference than the reference series.")

    def sampled(self, mask: Block) -> Block:
        """Return a mask inside the grid as the slices can hold it: unchanged, unless they are unevenly spaced."""
        if self.stack.is_even:
            return mask
        window = (slice(0, self.grid.shape[0]), *mask.window[1:])
        return Block(mask.on(window)[self._plane_of_slice[self._slice_of_plane]], window, self.grid).trimmed()

    def cuts(self, mask: Block) -> Iterator[tuple[Plane, np.ndarray]]:
        """Yield each slice that a mask touches, with the mask's window on it."""
        for plane, k in zip(self.slices, self._plane_of_slice - mask.window[0].start, strict=True):
            if 0 <= k < len(mask.voxels) and mask.voxels[k].any():
                yield plane, mask.voxels[k]

    def contours(self, mask: Block) -> Iterator[tuple[Plane, np.ndarray]]:
        """Yield a mask's polygons, as LPS points at their slice's own position."""
        corner = [part.start for part in mask.window[1:]]
        for plane, cut in self.cuts(mask):
            for polygon in trace(cut):
                yield plane, plane.lps_of(polygon + corner)

    def filled(self, contours_lps: Sequence[np.ndarray]) -> Block:
        """Return the mask within polygons that are parallel to the slices."""
        if not contours_lps:
            return Block(np.zeros((0, 0, 0), bool), (slice(0, 0),) * 3, self.grid)
        polygons = [self.grid.index_of(points) for points in contours_lps]
        if max(np.ptp(polygon[:, 0]) for polygon in polygons) > 0.5:
            raise InputError(
                "The contours are not parallel to the reference's slices; give the series they were drawn on."
            )
        heights = np.array([polygon[:, 0].mean() for polygon in polygons])
        order = np.argsort(heights, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(heights[order]) > _ON_SLICE_STEPS / 2) + 1)
        group_of_plane = self._nearest_groups(heights[[group[0] for group in groups]])
        points = np.concatenate(polygons)[:, 1:]
        low = np.floor(points.min(axis=0)).clip(0, self.grid.shape[1:]).astype(int)
        high = np.ceil(points.max(axis=0) + 1).clip(0, self.grid.shape[1:]).astype(int)
        voxels = np.zeros((self.grid.shape[0], *(high - low)), bool)
        for k in np.flatnonzero(group_of_plane >= 0):
            voxels[k] = fill([polygons[index][:, 1:] - low for index in groups[group_of_plane[k]]], voxels.shape[1:])
        return Block(voxels, (slice(0, len(voxels)), *map(slice, low.tolist(), high.tolist())), self.grid).trimmed()

    def _nearest_groups(self, heights: np.ndarray) -> np.ndarray:
        """Return for each plane of the grid which of the heights it takes its contours from, or -1."""
        distances = np.abs(self.stack.slice_k[:, None] - heights)
        within = (heights > -0.5) & (heights < self.grid.shape[0] - 0.5)
        if (distances.min(axis=0)[within] <= _ON_SLICE_STEPS).all():
            reach = _ON_SLICE_STEPS
        else:  # Drawn on another series, whose step the contours give away.
            reach = (np.median(np.diff(heights)) if len(heights) > 1 else 1) / 2 + 1e-3
        return np.where(distances.min(axis=1) <= reach, distances.argmin(axis=1), -1)[self._slice_of_plane]

    @cached_property
    def _plane_of_slice(self) -> np.ndarray:
        return np.rint(self.stack.slice_k).astype(int)

    @cached_property
    def _slice_of_plane(self) -> np.ndarray:
        return np.abs(np.arange(self.grid.shape[0])[:, None] - self.stack.slice_k).argmin(axis=1)
