"""DICOM series with known contents, as lists of datasets that a test may alter before it saves them."""

from copy import deepcopy

import numpy as np
from pydicom import uid

from petseg.base.grid import Grid
from petseg.base.source import Source
from petseg.base.volume import Volume
from petseg.dicom.writing import item
from petseg.phantoms.dicom import ct_slices, decimal_strings, pet_slices

HALF_LIFE_S = 6586.2
WEIGHT_KG, DOSE_BQ = 70.0, 350e6
STUDY_UID, FRAME_UID = "2.25.1001", "2.25.1002"
SOURCE = Source(
    "P1",
    STUDY_UID,
    "",
    FRAME_UID,
    tracer="FDG",
    dose_mbq=DOSE_BQ / 1e6,
    uptake_time_min=60,
    weight_kg=WEIGHT_KG,
    height_cm=170,
    sex="F",
)
PET_GRID = Grid.axial((12, 16, 16), 4.0)
CT_GRID = Grid.axial((24, 64, 64), (2.0, 1.0, 1.0))


def bq_per_suv(elapsed_s=3600.0):
    """The activity concentration of SUV 1, by default at the scan's start, an hour after the injection."""
    return DOSE_BQ * 2 ** (-elapsed_s / HALF_LIFE_S) / (WEIGHT_KG * 1000)


# A scan whose slices each need their own slope.
SUV = np.random.default_rng(0).uniform(0.5, 2, PET_GRID.shape) * np.geomspace(0.01, 20, 12)[:, None, None]
ACTIVITY = SUV * bq_per_suv()


def assert_is_the_scan(volume):
    assert (volume.unit, volume.flags) == ("SUVbw", ())
    assert volume.grid.matches(PET_GRID)
    np.testing.assert_allclose(volume.voxels, SUV, rtol=2e-4)


def ball(grid, radius_mm, center=(0, 0, 0)):
    return sum(grid.coordinate(axis, center) ** 2 for axis in np.eye(3)) <= radius_mm**2


def ct_series(grid=CT_GRID, voxels=None, **tags):
    voxels = np.where(ball(grid, 20), 40, -1000) if voxels is None else voxels
    return _altered(ct_slices(Volume(voxels, grid, source=SOURCE)), tags)


def pet_series(values, grid=PET_GRID, **tags):
    """A static FDG scan of values in Bq/ml: injected at 10:00 and scanned at 11:00 on 31 January 2025."""
    return _altered(pet_slices(Volume(np.broadcast_to(values, grid.shape) / bq_per_suv(), grid, source=SOURCE)), tags)


def dynamic(index, **tags):
    return pet_series(ACTIVITY * (index + 1), SeriesType=["DYNAMIC", "IMAGE"], **tags)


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
            MatrixRegistrationSequence=[
                item(MatrixSequence=[item(FrameOfReferenceTransformationMatrix=decimal_strings(each))])
            ],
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


def _altered(slices, tags):
    for dataset in slices:
        dataset.update(deepcopy(tags))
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
