"""Writing a DICOM Segmentation through highdicom."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from itertools import combinations
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

from petseg.base.anatomy import TISSUE
from petseg.base.errors import InputError
from petseg.base.limits import MAX_IMAGE_VOXELS, refuse_past
from petseg.base.structure import MANUAL, Structure, cut_text
from petseg.dicom.plane import Plane
from petseg.dicom.reference import ReferenceSeries
from petseg.dicom.writing import SERIES_NUMBER, code_item, item, new_series, save


def write_seg(structures: Sequence[Structure], reference: ReferenceSeries, path: Path) -> Dataset:
    """Write structures that are on the reference's grid as binary segments, which may overlap.

    highdicom lays out the frames from slices of one pixel. Given the real ones, it would search a whole layer for each
    structure, which takes more time and memory than all the rest.
    """
    cuts = [dict(reference.cuts(structure.mask)) for structure in structures]
    planes = [plane for plane in reference.slices if any(plane in cut for cut in cuts)]
    first = planes[0]
    is_multiframe = first.frame_index is not None
    positions = [hd.PlanePositionSequence("PATIENT", plane.position_lps) for plane in planes]
    step_mm = float(reference.grid.spacing_mm[0])
    segmentation = hd.seg.Segmentation(
        source_images=_source_images(planes, reference),
        pixel_array=np.array([[plane in cut for cut in cuts] for plane in planes], np.uint8)[:, None, None],
        segmentation_type="BINARY",
        segment_descriptions=[_description(number, structure) for number, structure in enumerate(structures, 1)],
        **new_series(SERIES_NUMBER + 1, "segments"),
        device_serial_number="0",
        content_label="PETSEG",
        pixel_measures=hd.PixelMeasuresSequence(first.pixel_spacing_mm, step_mm, step_mm),
        plane_positions=positions if is_multiframe else None,
    )
    segmentation.Rows, segmentation.Columns = first.shape
    segmentation.PixelData = _pixel_data(segmentation, structures, cuts, planes)
    is_overlapping = any(one.mask.overlaps(other.mask) for one, other in combinations(structures, 2))
    segmentation.SegmentsOverlap = "YES" if is_overlapping else "NO"
    # Only the slices that are touched were handed over, but the whole series is the source.
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [
        item(ReferencedSOPClassUID=first.text("SOPClassUID"), ReferencedSOPInstanceUID=uid)
        for uid in dict.fromkeys(plane.text("SOPInstanceUID") for plane in reference.slices)
    ]
    segmentation.update(reference.header())
    if any(plane.text("LossyImageCompression") == "01" for plane in planes):  # DICOM has a SEG inherit this.
        segmentation.LossyImageCompression = "01"
    segmentation.setdefault("ContentCreatorName", None)
    save(segmentation, path, ExplicitVRLittleEndian)
    return segmentation


def _pixel_data(
    segmentation: Dataset, structures: Sequence[Structure], cuts: list[dict[Plane, np.ndarray]], planes: list[Plane]
) -> bytes:
    """Return the bits of the frames that a SEG lists, in its own order."""
    groups, positions = segmentation.PerFrameFunctionalGroupsSequence, np.array([each.position_lps for each in planes])
    refuse_past(4 * MAX_IMAGE_VOXELS, len(groups) * math.prod(planes[0].shape), "The SEG", "voxels")
    packed = []
    for start in range(0, len(groups), 8):  # Frames follow without a gap, and eight of them fill whole bytes.
        frames = np.zeros((len(batch := groups[start : start + 8]), *planes[0].shape), bool)
        for frame, group in zip(frames, batch, strict=True):
            tags = {
                each.keyword: each.value[0]
                for each in (*segmentation.SharedFunctionalGroupsSequence[0], *group)
                if each.value
            }
            index = tags["SegmentIdentificationSequence"].ReferencedSegmentNumber - 1
            position = np.array(tags["PlanePositionSequence"].ImagePositionPatient, float)
            plane = planes[np.linalg.norm(positions - position, axis=1).argmin()]
            frame[structures[index].mask.window[1:]] = cuts[index][plane]
        packed.append(np.packbits(frames, bitorder="little").tobytes())
    return b"".join(packed)


def _source_images(planes: list[Plane], reference: ReferenceSeries) -> list[Dataset]:
    """Return just the headers that highdicom needs. The patient is left blank, as it refuses an invalid sex or date."""
    first, common = planes[0], item(**dict.fromkeys(reference.header().dir()))
    for keyword in ("SOPClassUID", "SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID", "Modality"):
        setattr(common, keyword, first.text(keyword))
    common.Rows = common.Columns = 1
    if common.SOPClassUID.type != "SOP Class":
        raise InputError("The reference series is not of a standard SOP class, so a SEG cannot refer to it.")
    if first.frame_index is None:
        common.ImageOrientationPatient, common.PixelSpacing = list(first.cosines), list(first.pixel_spacing_mm)
        common.SliceThickness = float(reference.grid.spacing_mm[0])
        images = [item(ImagePositionPatient=list(plane.position_lps)) for plane in planes]
    else:
        keywords = "NumberOfFrames", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"
        images = [item(**{keyword: first.dataset.get(keyword) for keyword in keywords})]
    for image, plane in zip(images, planes, strict=False):
        image.update(common)
        image.SOPInstanceUID = plane.text("SOPInstanceUID")
    return images


def _description(number: int, structure: Structure) -> hd.seg.SegmentDescription:
    """A SEG must say how each segment was made. Where that is unknown it says MANUAL, which credits no program."""
    codes, tissue = structure.codes, Code(*astuple(TISSUE.kind))
    segment: Any = hd.seg.SegmentDescription(
        number, structure.name, tissue, tissue, MANUAL, display_color=hd.color.CIELabColor.from_rgb(*structure.rgb)
    )
    segment.TrackingID, segment.TrackingUID = structure.name, generate_uid(None)
    segment.SegmentedPropertyCategoryCodeSequence = [code_item(codes.category)]
    segment.SegmentedPropertyTypeCodeSequence = [kind := code_item(codes.kind)]
    if codes.modifier:
        kind.SegmentedPropertyTypeModifierCodeSequence = [code_item(codes.modifier)]
    if codes.region:
        segment.AnatomicRegionSequence = [region := code_item(codes.region)]
        if codes.region_modifier:
            region.AnatomicRegionModifierSequence = [code_item(codes.region_modifier)]
    if structure.algorithm not in ("", MANUAL):
        segment.SegmentAlgorithmType = structure.algorithm
        segment.SegmentAlgorithmName = cut_text(structure.program, 64) or "Unknown"
    if structure.method:
        segment.SegmentDescription = cut_text(structure.method, 1024)
    return segment
