"""DICOM series with known contents, as lists of datasets that a test may alter before it saves them."""

from copy import deepcopy

import numpy as np
from pydicom import Dataset, uid
from pydicom.valuerep import format_number_as_ds

from petseg.base.grid import Grid
from petseg.dicom.writing import item

HALF_LIFE_S = 6586.2
WEIGHT_KG, DOSE_BQ = 70.0, 350e6
STUDY_UID, FRAME_UID = "2.25.1001", "2.25.1002"
PET_GRID = Grid.axial((12, 16, 16), 4.0)
CT_GRID = Grid.axial((24, 64, 64), (2.0, 1.0, 1.0))


def bq_per_suv(elapsed_s=3600.0):
    """The activity concentration of SUV 1, by default at the scan's start, an hour after the injection."""
    return DOSE_BQ * 2 ** (-elapsed_s / HALF_LIFE_S) / (WEIGHT_KG * 1000)


def ball(grid, radius_mm, center=(0, 0, 0)):
    return sum(grid.coordinate(axis, center) ** 2 for axis in np.eye(3)) <= radius_mm**2


def ct_series(grid=CT_GRID, voxels=None, **tags):
    voxels = np.where(ball(grid, 20), 40, -1000) if voxels is None else voxels
    common = {"SOPClassUID": uid.CTImageStorage, "Modality": "CT", "SeriesNumber": 2, "SeriesDescription": "Planning"}
    return _slices(voxels + 1024, grid, common | {"RescaleSlope": 1, "RescaleIntercept": -1024} | tags)


def pet_series(values, grid=PET_GRID, **tags):
    """A static FDG scan at 11:00 of values in Bq/ml. Each slice has its own slope, as a scanner's do."""
    drug = item(
        Radiopharmaceutical="FDG",
        RadiopharmaceuticalStartTime="100000",
        RadionuclideTotalDose=DOSE_BQ,
        RadionuclideHalfLife=HALF_LIFE_S,
    )
    common = {
        "SOPClassUID": uid.PositronEmissionTomographyImageStorage,
        "Modality": "PT",
        "SeriesNumber": 3,
        "SeriesDescription": "PET AC",
        "SeriesType": ["STATIC", "IMAGE"],
        "Units": "BQML",
        "CorrectedImage": ["DECY", "ATTN"],
        "DecayCorrection": "START",
        "ActualFrameDuration": 120_000,
        "RescaleIntercept": 0,
        "RadiopharmaceuticalInformationSequence": [drug],
    }
    values = np.broadcast_to(values, grid.shape)
    slopes = [float(f"{max(plane.max(), 1e-3) / 32_000:.6g}") for plane in values]
    slices = _slices(values / np.reshape(slopes, (-1, 1, 1)), grid, common | tags)
    for dataset, slope in zip(slices, slopes, strict=True):
        dataset.RescaleSlope = slope
    return slices


def repeated(make, tags_of_frames):
    """Join one series for each dict of tags into a dynamic or gated one."""
    series_uid = uid.generate_uid()
    frames = (make(index, SeriesInstanceUID=series_uid, **tags) for index, tags in enumerate(tags_of_frames))
    return [dataset for frame in frames for dataset in frame]


def enhanced(slices, unit="Bq/ml"):
    """The same slices as one Enhanced CT or PET file."""
    dataset, is_pet = deepcopy(slices[0]), slices[0].Modality == "PT"
    dataset.SOPClassUID = uid.EnhancedPETImageStorage if is_pet else uid.EnhancedCTImageStorage
    dataset.NumberOfFrames, dataset.PixelData = len(slices), b"".join(each.PixelData for each in slices)
    dataset.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=dataset.ImageOrientationPatient)],
            PixelMeasuresSequence=[item(PixelSpacing=dataset.PixelSpacing, SliceThickness=dataset.SliceThickness)],
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [_frame_groups(each, unit if is_pet else None) for each in slices]
    if is_pet:
        dataset.DecayCorrected, dataset.DecayCorrectionDateTime = "YES", "20250131110000"
        drug = dataset.RadiopharmaceuticalInformationSequence[0]
        drug.RadionuclideTotalDose, drug.RadiopharmaceuticalStartDateTime = DOSE_BQ / 1e6, "20250131100000"
    geometry = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "RescaleSlope", "RescaleIntercept")
    return without([dataset], *geometry, "Units", "DecayCorrection", "SeriesTime", "AcquisitionTime", "CorrectedImage")


def registration(matrix, moving_frame_uid):
    """A Spatial Registration that takes points of the moving frame into `FRAME_UID`."""
    entries = [
        item(
            FrameOfReferenceUID=frame_uid,
            MatrixRegistrationSequence=[item(MatrixSequence=[item(FrameOfReferenceTransformationMatrix=_ds(each))])],
        )
        for frame_uid, each in ((FRAME_UID, np.eye(4)), (moving_frame_uid, matrix))
    ]
    identity = {"SOPClassUID": uid.SpatialRegistrationStorage, "SOPInstanceUID": uid.generate_uid()}
    return item(**identity, Modality="REG", FrameOfReferenceUID=FRAME_UID, RegistrationSequence=entries)


def without(slices, *keywords):
    """Remove tags, also from the radiopharmaceutical's item."""
    for dataset in slices:
        for holder in (dataset, *dataset.get("RadiopharmaceuticalInformationSequence", ())):
            for keyword in keywords:
                holder.pop(keyword, None)
    return slices


def with_drug(slices, **tags):
    for dataset in slices:
        dataset.RadiopharmaceuticalInformationSequence[0].update(tags)
    return slices


def save(slices, folder, syntax=uid.ExplicitVRLittleEndian):
    """Write files with no extension, whose names say nothing of their order, and return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for dataset in slices:
        dataset.ensure_file_meta()
        dataset.file_meta.setdefault("TransferSyntaxUID", syntax)
        dataset.save_as(path_of(dataset, folder), enforce_file_format=True)
    return folder


def path_of(dataset, folder):
    return folder / dataset.SOPInstanceUID[-12:]


def _slices(stored, grid, tags):
    common = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientName": "Phantom^Test",
        "PatientID": "P1",
        "PatientSex": "F",
        "PatientWeight": WEIGHT_KG,
        "PatientSize": 1.7,
        "StudyInstanceUID": STUDY_UID,
        "StudyID": "1",
        "SeriesInstanceUID": uid.generate_uid(),
        "FrameOfReferenceUID": FRAME_UID,
        **{f"{event}Date": "20250131" for event in ("Study", "Series", "Acquisition")},
        **{f"{event}Time": "110000" for event in ("Study", "Series", "Acquisition")},
        "ImageOrientationPatient": _ds(grid.steps_lps[:0:-1] / grid.spacing_mm[:0:-1, None]),
        "PixelSpacing": _ds(grid.spacing_mm[1:]),
        "SliceThickness": _ds(grid.spacing_mm)[0],
        "Rows": grid.shape[1],
        "Columns": grid.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
    }
    slices = []
    for k, plane in enumerate(stored):
        dataset = Dataset()
        dataset.update(deepcopy(common | tags))
        dataset.SOPInstanceUID, dataset.InstanceNumber = uid.generate_uid(None), len(stored) - k
        dataset.ImagePositionPatient = _ds(grid.lps_of((k, 0, 0)))
        dataset.PixelData = np.rint(plane).astype("<i2").tobytes()
        slices.append(dataset)
    return slices


def _frame_groups(dataset, unit):
    groups = item(
        PlanePositionSequence=[item(ImagePositionPatient=dataset.ImagePositionPatient)],
        FrameContentSequence=[
            item(
                FrameAcquisitionDateTime=dataset.AcquisitionDate + dataset.AcquisitionTime,
                FrameAcquisitionDuration=float(dataset.get("ActualFrameDuration", 1)),
            )
        ],
    )
    slope, intercept = float(dataset.RescaleSlope), float(dataset.RescaleIntercept)
    if unit:
        code = item(CodeValue=unit, CodingSchemeDesignator="UCUM")
        mapping = item(RealWorldValueSlope=slope, RealWorldValueIntercept=0.0, MeasurementUnitsCodeSequence=[code])
        groups.RealWorldValueMappingSequence = [mapping]
    else:
        groups.PixelValueTransformationSequence = [item(RescaleSlope=slope, RescaleIntercept=intercept)]
    return groups


def _ds(values):
    return [format_number_as_ds(float(value)) for value in np.ravel(values)]
