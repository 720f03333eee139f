"""One slice of a scan: a classic file, or one frame of a multi-frame file."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileDataset
from pydicom.datadict import keyword_dict

from petseg.dicom.tags import Tags


@dataclass(frozen=True, eq=False)
class Plane(Tags):
    """A slice's tags, wherever its file keeps them. `frame_index` is None in a file without functional groups."""

    dataset: FileDataset
    frame_index: int | None = None

    @property
    def path(self) -> Path:
        return Path(str(self.dataset.filename))

    @cached_property
    def position_lps(self) -> tuple[float, ...]:
        return self.numbers("ImagePositionPatient")

    @cached_property
    def cosines(self) -> tuple[float, ...]:
        return self.numbers("ImageOrientationPatient")

    @cached_property
    def pixel_spacing_mm(self) -> tuple[float, ...]:
        """The distance between rows, then between columns."""
        return self.numbers("PixelSpacing")

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.number("Rows") or 0), int(self.number("Columns") or 0)

    @property
    def is_placed(self) -> bool:
        """Whether the header says where in the patient the pixels lie."""
        counts = len(self.position_lps), len(self.cosines), len(self.pixel_spacing_mm)
        return counts == (3, 6, 2) and min(*self.shape, *self.pixel_spacing_mm) > 0

    def lps_of(self, index: np.ndarray) -> np.ndarray:
        """Return the positions of (j, i) indices."""
        return self.position_lps + (index * self.pixel_spacing_mm) @ np.reshape(self.cosines, (2, 3))[::-1]


def planes_of(dataset: FileDataset) -> list[Plane]:
    if "PerFrameFunctionalGroupsSequence" not in dataset:
        return [Plane((dataset,), dataset)]
    tags = Tags((dataset,))
    shared = [layer for groups in tags.items("SharedFunctionalGroupsSequence") for layer in _layers(groups)]
    return [
        Plane((*_layers(groups), *shared, dataset), dataset, index)
        for index, groups in enumerate(tags.items("PerFrameFunctionalGroupsSequence"))
    ]


def acquisition_start(tags: Tags) -> datetime | None:
    """Return when a slice's counts began to be collected."""
    return (
        tags.stamp(tags.text("FrameAcquisitionDateTime"))
        or tags.moment("AcquisitionDate", "AcquisitionTime")
        or tags.stamp(tags.text("AcquisitionDateTime"))
        or tags.moment("SeriesDate", "AcquisitionTime")
    )


def duration_s(tags: Tags) -> float | None:
    duration_ms = tags.positive("FrameAcquisitionDuration") or tags.positive("ActualFrameDuration")
    return duration_ms and duration_ms / 1000


def _layers(groups: Tags) -> list[Dataset]:
    keywords = [keyword for keyword in groups.layers[0].dir("Sequence") if keyword in keyword_dict]
    return [*(layer for keyword in keywords for layer in groups.item(keyword).layers), *groups.layers]
