"""A phantom as the DICOM series that a scanner would have written."""

from collections.abc import Iterable
from copy import deepcopy
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydicom import Dataset, uid
from pydicom.valuerep import format_number_as_ds

from petseg.base.volume import Volume

F18_HALF_LIFE_S = 6586.2
_LARGEST_STORED = 32_000


def pet_slices(suv: Volume) -> list[Dataset]:
    """Return a static F-18 scan in Bq/ml, from SUVbw and a source that has the weight, dose and uptake time."""
    source = suv.source
    assert source.weight_kg and source.dose_mbq and source.uptake_time_min
    elapsed_s, dose_bq = 60 * source.uptake_time_min, 1e6 * source.dose_mbq
    activity = suv.voxels * (dose_bq * 2 ** (-elapsed_s / F18_HALF_LIFE_S) / (1000 * source.weight_kg))
    slopes = [float(f"{max(np.abs(plane).max(), 1e-3) / _LARGEST_STORED:.6g}") for plane in activity]
    drug = _dataset(
        Radiopharmaceutical=source.tracer,
        RadiopharmaceuticalStartTime=f"{_start(suv) - timedelta(seconds=elapsed_s):%H%M%S}",
        RadionuclideTotalDose=dose_bq,
        RadionuclideHalfLife=F18_HALF_LIFE_S,
    )
    slices = _slices(
        suv.like(activity / np.reshape(slopes, (-1, 1, 1))),
        SOPClassUID=uid.PositronEmissionTomographyImageStorage,
        Modality="PT",
        SeriesInstanceUID=source.series_uid or uid.generate_uid(None),
        SeriesNumber=3,
        SeriesDescription="PET AC",
        SeriesType=["STATIC", "IMAGE"],
        Units="BQML",
        CorrectedImage=["DECY", "ATTN"],
        DecayCorrection="START",
        ActualFrameDuration=120_000,
        ReconstructionMethod=source.reconstruction,
        RescaleIntercept=0,
        RadiopharmaceuticalInformationSequence=[drug],
    )
    for dataset, slope in zip(slices, slopes, strict=True):
        dataset.RescaleSlope = slope
    return slices


def ct_slices(hu: Volume) -> list[Dataset]:
    """Return a CT. Given a PET's source, it is of the same patient, study and frame of reference."""
    return _slices(
        hu.like(hu.voxels + 1024),
        SOPClassUID=uid.CTImageStorage,
        Modality="CT",
        SeriesInstanceUID=uid.generate_uid(None),
        SeriesNumber=2,
        SeriesDescription="Planning",
        RescaleSlope=1,
        RescaleIntercept=-1024,
    )


def write_slices(slices: Iterable[Dataset], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for dataset in slices:
        dataset.save_as(folder / f"{dataset.InstanceNumber:04}.dcm", enforce_file_format=True, implicit_vr=True)


def decimal_strings(values: ArrayLike) -> list[str]:
    return [format_number_as_ds(float(value)) for value in np.ravel(values)]


def _start(volume: Volume) -> datetime:
    return datetime.fromisoformat(f"{volume.source.scan_date or '2025-01-31'} 11:00")


def _slices(stored: Volume, **tags: Any) -> list[Dataset]:
    grid, source, start = stored.grid, stored.source, _start(stored)
    events = ("Study", "Series", "Acquisition")
    tags |= {f"{event}Date": f"{start:%Y%m%d}" for event in events} | {
        f"{event}Time": f"{start:%H%M%S}" for event in events
    }
    common = _dataset(
        **tags,
        SpecificCharacterSet="ISO_IR 192",
        PatientName="Phantom^Test",
        PatientID=source.patient_id,
        PatientSex=source.sex,
        PatientWeight=source.weight_kg,
        PatientSize=source.height_cm and source.height_cm / 100,
        Manufacturer=source.scanner,
        StudyID="1",
        # Made from the patient and the day, so that a PET and a CT of one source agree.
        StudyInstanceUID=source.study_uid or uid.generate_uid(entropy_srcs=["study", source.patient_id, str(start)]),
        FrameOfReferenceUID=source.frame_of_reference_uid
        or uid.generate_uid(entropy_srcs=[source.patient_id, str(start)]),
        ImageOrientationPatient=decimal_strings(grid.steps_lps[:0:-1] / grid.spacing_mm[:0:-1, None]),
        PixelSpacing=decimal_strings(grid.spacing_mm[1:]),
        SliceThickness=decimal_strings(grid.spacing_mm)[0],
        Rows=grid.shape[1],
        Columns=grid.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
        PixelRepresentation=1,
    )
    slices = [deepcopy(common) for _ in stored.voxels]
    for k, dataset in enumerate(slices):
        dataset.SOPInstanceUID, dataset.InstanceNumber = uid.generate_uid(None), len(slices) - k
        dataset.ImagePositionPatient = decimal_strings(grid.lps_of((k, 0, 0)))
        dataset.PixelData = np.rint(stored.voxels[k]).astype("<i2").tobytes()
    return slices


def _dataset(**tags: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset
