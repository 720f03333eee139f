import gc
import json
import os
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.fileset import FileSet
from scipy.spatial.transform import Rotation

import made_dicom as made
from made_dicom import CT_GRID, PET_GRID, ct_series, path_of, pet_series, save
from petseg.base.errors import InputError
from petseg.base.grid import Grid
from petseg.base.progress import Cancelled
from petseg.base.volume import Volume
from petseg.phantoms.dicom import pet_slices, write_slices
from petseg.workflows.export_placing import read_reference
from petseg.workflows.reading import read_frames, read_identity, read_volume

SUV = np.random.default_rng(0).uniform(0.5, 2, PET_GRID.shape) * np.geomspace(0.01, 20, 12)[:, None, None]
ACTIVITY = SUV * made.bq_per_suv()


def assert_is_the_scan(volume):
    assert (volume.unit, volume.flags) == ("SUVbw", ())
    assert volume.grid.matches(PET_GRID)
    np.testing.assert_allclose(volume.voxels, SUV, rtol=2e-4)


def dynamic(index, **tags):
    return pet_series(ACTIVITY * (index + 1), SeriesType=["DYNAMIC", "IMAGE"], **tags)


def test_each_slice_is_rescaled_and_sorted_by_position(tmp_path):
    slices = pet_series(ACTIVITY)
    for dataset, number in zip(slices, np.random.default_rng(1).permutation(12), strict=True):
        dataset.InstanceNumber, dataset.FrameReferenceTime = int(number), int(number) // 4 * 1000
    assert_is_the_scan(read_volume(str(save(slices, tmp_path))))


def test_a_pacs_export_gives_each_job_its_series(tmp_path):
    root = tmp_path / "Étude 1"
    pet = pet_series(ACTIVITY)
    save(pet[:5], root / "a" / "b")
    save(pet[3:], root / "c")
    save(ct_series(), root / "c")
    save(pet_series(ACTIVITY / 3, CorrectedImage=["DECY"], SeriesNumber=4, SeriesDescription="PET NAC"), root)
    save(pet_series(ACTIVITY, SeriesType=["WHOLE BODY", "REPROJECTION"], SeriesNumber=5), root)
    save(ct_series(ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], SeriesNumber=1), root)
    save([made.registration(np.eye(4), "2.25.7")], root / "c")
    for name, content in (("README.txt", b"viewer"), ("empty", b""), ("junk", b"\x08\x00" + b"\xff" * 500)):
        (root / "c" / name).write_bytes(content)
    assert_is_the_scan(read_volume(root))
    ct = read_volume(root, prefer="transmission")
    assert (ct.unit, ct.voxels.min(), ct.voxels.max()) == ("HU", -1000, 40)
    for name in (4, "4", "pet nac"):
        uncorrected = read_volume(root, series=name)
        assert uncorrected.unit == "Bq/ml"
        assert "not corrected for attenuation" in uncorrected.flags[0].message


def test_a_transmission_scan_is_preferred_to_the_ct_and_never_taken_for_pet(tmp_path):
    save(ct_series() + pet_series(ACTIVITY) + pet_series(0.096, Units="1CM", CountsSource="TRANSMISSION"), tmp_path)
    transmission = read_volume(tmp_path, prefer="transmission")
    assert (transmission.unit, transmission.flags) == ("1/cm", ())
    assert_is_the_scan(read_volume(tmp_path))


def test_several_series_are_listed_and_one_file_stands_for_its_own(tmp_path):
    first, second = pet_series(ACTIVITY), pet_series(ACTIVITY * 2, SeriesNumber=7, SeriesDescription="Late")
    save(first + second, tmp_path)
    with pytest.raises(InputError, match=r"--series: .*7 \(PT, Late, 20250131, 12 slices\)"):
        read_volume(tmp_path)
    with pytest.raises(InputError, match="has no series 9"):
        read_volume(tmp_path, series=9)
    assert_is_the_scan(read_volume(tmp_path, series=first[0].SeriesInstanceUID))
    assert_is_the_scan(read_volume(path_of(first[4], tmp_path)))


def test_dicomdir(tmp_path):
    files = FileSet()
    for path in save(pet_series(ACTIVITY), tmp_path / "loose").iterdir():
        files.add(path)
    files.write(tmp_path / "disc")
    assert_is_the_scan(read_volume(tmp_path / "disc" / "DICOMDIR"))
    assert_is_the_scan(read_volume(tmp_path / "disc"))


def test_files_without_a_preamble(tmp_path):
    for dataset in pet_series(ACTIVITY):
        dataset.save_as(path_of(dataset, tmp_path), implicit_vr=True, little_endian=True)
    assert_is_the_scan(read_volume(tmp_path))


def test_monochrome1_is_not_inverted(tmp_path):
    assert_is_the_scan(read_volume(save(pet_series(ACTIVITY, PhotometricInterpretation="MONOCHROME1"), tmp_path)))


@pytest.mark.parametrize(
    "syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian]
)
def test_transfer_syntaxes(tmp_path, syntax):
    grid = Grid.axial((3, 200, 200), 2)  # Large enough that the pixels are read later than the header.
    hu = np.random.default_rng(0).integers(-1000, 2000, grid.shape)
    slices = ct_series(grid, hu)
    for dataset, plane in zip(slices, (hu + 1024).astype(np.int16), strict=True):
        if syntax.is_compressed:
            dataset.compress(syntax, plane, generate_instance_uid=False)
        elif not syntax.is_little_endian:
            dataset.PixelData = plane.byteswap().tobytes()
    assert np.array_equal(read_volume(save(slices, tmp_path, syntax)).voxels, hu)


def compressed_by_gdcm(slices, compressor, scratch):
    """Each frame is in several fragments and has no offset table, as archives often write it."""
    writer = sitk.ImageFileWriter()
    writer.SetCompressor(compressor)
    for dataset in slices:
        stored = np.frombuffer(dataset.PixelData, np.int16).reshape(dataset.Rows, dataset.Columns)
        writer.Execute(sitk.GetImageFromArray(stored), str(scratch / "one.dcm"), True, -1)
        encoded = pydicom.dcmread(scratch / "one.dcm")
        encoded.PixelData = encapsulate(list(generate_frames(encoded.PixelData, number_of_frames=1)), 2, False)
        dataset.add(encoded["PixelData"])
    return save(slices, scratch / "scan", encoded.file_meta.TransferSyntaxUID)


def test_lossless_jpeg_which_pydicom_cannot_decode(tmp_path):
    slices = pet_series(ACTIVITY, PhotometricInterpretation="MONOCHROME1")
    assert_is_the_scan(read_volume(compressed_by_gdcm(slices, "JPEG", tmp_path)))
    assert slices[0].file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1


@pytest.mark.parametrize("is_signed", [0, 1])
def test_signed_jpeg_2000_whatever_the_header_says(tmp_path, monkeypatch, is_signed):
    monkeypatch.setattr(sitk.ProcessObject, "GetGlobalDefaultNumberOfThreads", lambda: 2)
    environment, slices = dict(os.environ), pet_series(ACTIVITY, PixelRepresentation=is_signed)
    assert_is_the_scan(read_volume(compressed_by_gdcm(slices, "JPEG2000", tmp_path)))
    assert dict(os.environ) == environment


@pytest.mark.parametrize("size", [16, 256])
@pytest.mark.parametrize("compressor", ["", "JPEG2000"])
def test_an_end_slice_cut_short_in_its_pixels_is_refused(tmp_path, size, compressor):
    grid = Grid.axial((3, size, size), 2)
    slices = ct_series(grid, np.random.default_rng(0).integers(-1000, 2000, grid.shape))
    folder = compressed_by_gdcm(slices, compressor, tmp_path) if compressor else save(slices, tmp_path)
    path = path_of(slices[0], folder)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        read_volume(folder)


def test_a_small_deflated_file_of_many_pixels(tmp_path):
    slices = ct_series(Grid.axial((3, 200, 200), 2))
    assert read_volume(save(slices, tmp_path, uid.DeflatedExplicitVRLittleEndian)).voxels.max() == 40


def test_frames_without_positions_are_not_dropped(tmp_path):
    slices = pet_series(ACTIVITY, NumberOfFrames=2)
    for dataset in slices:
        dataset.PixelData *= 2
    with pytest.raises(InputError, match="holds 2 frames, but gives the position of 1"):
        read_volume(save(slices, tmp_path))


@given(st.sampled_from(list(Rotation.create_group("O"))), st.floats(0, 0.3), st.booleans())
def test_any_orientation_puts_each_value_at_its_place(tmp_path_factory, turn, tilt, downwards):
    matrix = np.eye(4)
    matrix[:3, :3] = (turn * Rotation.from_rotvec((tilt, 0, tilt))).as_matrix() * (1, 1, -1 if downwards else 1)
    grid = Grid.axial((3, 4, 5), (3, 2, 1), (10, -20, 30)).transformed(matrix)
    volume = read_volume(save(ct_series(grid, grid.coordinate((7, 11, 13))), tmp_path_factory.mktemp("ct")))
    np.testing.assert_allclose(volume.voxels, volume.grid.coordinate((7, 11, 13)), atol=0.51)


@pytest.mark.parametrize(
    ("lost", "place"), [([5], "z = -6.00 mm and z = 2.00"), ([1, 3], "z = -22.00 mm and z = -14.00")]
)
def test_a_missing_slice_is_named(tmp_path, lost, place):
    slices = [dataset for index, dataset in enumerate(pet_series(ACTIVITY)) if index not in lost]
    with pytest.raises(InputError, match=f"missing between {place}"):
        read_volume(save(slices, tmp_path))


@pytest.mark.parametrize("lost", [[1], [9], [9, 10, 11], [9, 11], [22]])
def test_a_missing_ct_slice_is_named(tmp_path, lost):
    with pytest.raises(InputError, match="slice is missing between"):
        read_volume(save([each for index, each in enumerate(ct_series()) if index not in lost], tmp_path))


@pytest.mark.parametrize("keyword", ["RescaleSlope", "RescaleIntercept", "ImagePositionPatient", "PixelSpacing"])
@pytest.mark.parametrize("index", [0, 3, -1])
def test_a_slice_without_its_scale_or_place_is_refused(tmp_path, keyword, index):
    slices = ct_series()
    slices[index].pop(keyword)
    with pytest.raises(InputError, match=f"no valid {keyword}"):
        read_volume(save(slices, tmp_path))


def test_a_series_without_positions_names_the_tag(tmp_path):
    with pytest.raises(InputError, match="no valid ImagePositionPatient"):
        read_volume(save(made.without(pet_series(ACTIVITY), "ImagePositionPatient"), tmp_path))


@pytest.mark.parametrize(("keyword", "value"), [("Units", "CNTS"), ("DecayCorrection", "NONE")])
def test_slices_on_different_scales_are_refused(tmp_path, keyword, value):
    slices = pet_series(ACTIVITY)
    setattr(slices[7], keyword, value)
    with pytest.raises(InputError, match=f"mixes slices whose {keyword}"):
        read_volume(save(slices, tmp_path))


def test_scans_that_were_given_one_uid_are_not_taken_for_frames(tmp_path):
    same = {"SeriesInstanceUID": "2.25.5"}
    save(pet_series(ACTIVITY / 3, CorrectedImage=["DECY"], **same) + ct_series(PET_GRID, **same), tmp_path)
    assert_is_the_scan(read_volume(save(pet_series(ACTIVITY, **same), tmp_path)))


def test_one_file_stands_for_its_own_scan_among_those_of_one_uid(tmp_path):
    same = {"SeriesInstanceUID": "2.25.5"}
    scans = [pet_series(ACTIVITY, **same), pet_series(2 * ACTIVITY, StudyDate="20250505", **same)]
    save(scans[0] + scans[1] + (ct := ct_series(**same)), tmp_path)
    for times, slices in enumerate(scans, 1):
        np.testing.assert_allclose(read_volume(path_of(slices[3], tmp_path)).voxels, times * SUV, rtol=2e-4)
    assert read_volume(path_of(ct[3], tmp_path)).unit == "HU"


def test_frames_whose_files_were_all_given_one_uid_are_not_taken_for_copies(tmp_path):
    slices = made.repeated(dynamic, [{"AcquisitionTime": "110000"}, {"AcquisitionTime": "110010"}])
    for number, dataset in enumerate(slices):
        dataset.SOPInstanceUID, dataset.InstanceNumber = "2.25.5", number
    write_slices(slices, tmp_path)
    np.testing.assert_allclose(read_frames(tmp_path).voxels, [ACTIVITY, 2 * ACTIVITY], rtol=2e-4)


@pytest.mark.parametrize(
    ("announced", "messages"),
    [
        ({"NumberOfTimeSlices": 3}, ["Only 2 of the series' 3 frames"]),
        ({"NumberOfSlices": 14}, ["Only 12 of the series' 14 slices"]),
        ({"NumberOfSlices": 24, "NumberOfTimeSlices": 2}, []),
    ],
)
def test_what_a_dynamic_series_lacks_is_flagged(tmp_path, announced, messages):
    frames = read_frames(save(made.repeated(dynamic, [{"ImageIndex": at} | announced for at in (1, 13)]), tmp_path))
    assert [flag.message.partition(" are here")[0] for flag in frames.flags] == messages


def test_missing_end_slices_are_flagged(tmp_path):
    volume = read_volume(save(pet_series(ACTIVITY, NumberOfSlices=12)[2:], tmp_path))
    assert "10 of the series' 12 slices" in volume.flags[0].message


def messages(folder):
    return [flag.message for flag in read_volume(folder).flags]


def test_a_count_of_the_series_files_gives_away_a_lost_end(tmp_path):
    slices = ct_series(NumberOfSeriesRelatedInstances=24)
    assert messages(save(slices[1:], tmp_path)) == ["Only 23 of the series' 24 files are here."]
    assert messages(save(slices, tmp_path)) == []


def test_a_dicomdir_gives_away_a_lost_end(tmp_path):
    files, slices = FileSet(), pet_series(ACTIVITY)
    for path in save(ct_series() + slices, tmp_path / "loose").iterdir():
        files.add(path)
    files.write(tmp_path / "disc")
    assert messages(tmp_path / "disc") == []
    Path(files.find(SOPInstanceUID=slices[0].SOPInstanceUID)[0].path).unlink()
    assert messages(tmp_path / "disc") == ["Only 11 of the series' 12 files are here."]


@pytest.mark.parametrize(
    ("numbers", "is_flagged"),
    [(range(3, 27), True), (range(24), False), (range(25, 49), False), (range(2, 50, 2), False), ([5] * 24, False)],
)
def test_numbers_that_start_late_give_away_a_lost_start(tmp_path, numbers, is_flagged):
    slices = ct_series()
    for dataset, number in zip(slices, numbers, strict=True):
        dataset.InstanceNumber = number
    flagged = ["The slices are numbered from 3, so the series may have lost its first."]
    assert messages(save(slices, tmp_path)) == flagged * is_flagged


def test_a_scout_that_took_the_first_number_is_no_loss(tmp_path):
    slices = ct_series()
    slices[-1].ImageType = ["DERIVED", "SECONDARY", "LOCALIZER"]
    assert messages(save(slices, tmp_path)) == []


def test_whole_real_series_are_not_flagged(shared):
    folders = "sarcoma-001/ct", "sarcoma-001/pet", "breast-planning", "nema-phantom", "suv-reference/DRO_0_0"
    assert [read_reference(shared / "data/dicom" / folder).flags for folder in folders] == [()] * 5


def test_a_ct_that_changes_its_step_is_resampled_and_flagged(tmp_path):
    ramp = CT_GRID.coordinate((0, 0, 10))
    slices = ct_series(voxels=ramp)
    volume = read_volume(save(slices[:10:2] + slices[10:], tmp_path))
    assert [flag.code for flag in volume.flags] == ["uneven_slices"]
    assert volume.grid.matches(CT_GRID)
    np.testing.assert_allclose(volume.voxels, ramp)


@pytest.mark.parametrize("cut", [0, 6, 11])
def test_a_slice_cut_short_anywhere_is_refused(tmp_path, cut):
    slices = pet_series(ACTIVITY)
    path = path_of(slices[cut], save(slices, tmp_path))
    whole = path.read_bytes()
    for length in range(133, len(whole), 47):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut short"):
            read_volume(tmp_path)


def test_damaged_bytes_give_a_volume_or_a_sentence(tmp_path):
    slices = pet_series(ACTIVITY[:3], PET_GRID.crop((slice(0, 3), slice(0, 16), slice(0, 16))))
    path, random = path_of(slices[0], save(slices, tmp_path)), np.random.default_rng(0)
    whole, refusals = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(300):
        damaged = whole.copy()
        damaged[random.integers(128, len(whole) - 512, 3)] = random.integers(0, 256, 3)
        path.write_bytes(damaged.tobytes())
        try:
            assert read_volume(tmp_path).voxels.shape[1:] == (16, 16)
        except InputError:
            refusals += 1
    assert 0 < refusals < 300


def test_what_is_no_scan_gets_one_sentence(tmp_path, petseg_cli):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("text")
    save(pet_series(ACTIVITY)[:1], tmp_path / "one")
    causes = {"empty": "no readable DICOM", "notes.txt": "is not a", "one": "2D image", "absent": "There is no"}
    for name, cause in causes.items():
        result = petseg_cli("convert", tmp_path / name, tmp_path / "out" / "scan.nii.gz")
        assert (result.status, result.err.count("\n")) == (2, 1)
        assert cause in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("form", [list, made.enhanced])
def test_dynamic_frames_keep_activity_and_times(tmp_path, form):
    timing = [("110000", 10_000), ("110010", 20_000), ("110100", 60_000)]
    tags = [{"AcquisitionTime": start, "ActualFrameDuration": length} for start, length in timing]
    frames = read_frames(save(form(made.repeated(dynamic, tags)[::-1]), tmp_path))
    assert (frames.unit, frames.decay_corrected) == ("Bq/ml", True)
    assert (list(frames.start_s), list(frames.duration_s)) == ([0, 10, 60], [10, 20, 60])
    np.testing.assert_allclose(frames.voxels, [ACTIVITY, 2 * ACTIVITY, 3 * ACTIVITY], rtol=2e-4)
    np.testing.assert_allclose(read_volume(tmp_path, frame=3).voxels, 3 * SUV, rtol=2e-4)


@pytest.mark.parametrize("reference_ms", [(0, 10_000, 30_000), (5_000, 20_000, 60_000)])
def test_frame_times_from_reference_times_alone(tmp_path, reference_ms):
    pairs = zip(reference_ms, (10_000, 20_000, 60_000), strict=True)
    tags = [{"FrameReferenceTime": at, "ActualFrameDuration": length} for at, length in pairs]
    assert list(read_frames(save(made.repeated(dynamic, tags), tmp_path)).start_s) == [0, 10, 30]


def test_a_gated_scan_needs_a_phase_and_all_its_slices(tmp_path):
    def gated(index, **tags):
        return pet_series(ACTIVITY * (2 - index), SeriesType=["GATED", "IMAGE"], **tags)

    slices = made.repeated(gated, [{"TriggerTime": 500}, {"TriggerTime": 0}])
    save(slices, tmp_path)
    for frame, cause in ((None, "choose one from 1 to 2"), (0, "no frame 0"), (3, "no frame 3")):
        with pytest.raises(InputError, match=cause):
            read_volume(tmp_path, frame=frame)
    assert_is_the_scan(read_volume(tmp_path, frame=1))
    assert read_frames(tmp_path).start_s is None
    path_of(slices[2], tmp_path).unlink()
    with pytest.raises(InputError, match=r"there are 1 at z = -14\.00 mm but 2"):
        read_volume(tmp_path, frame=1)


@pytest.mark.parametrize(("values", "unit"), [(ACTIVITY, "Bq/ml"), (SUV, "g/ml{SUVbw}"), (SUV, "{SUVbw}g/ml")])
def test_enhanced_pet(tmp_path, values, unit):
    assert_is_the_scan(read_volume(save(made.enhanced(pet_series(values)[::-1], unit), tmp_path)))


@pytest.mark.filterwarnings("ignore")
def test_a_series_that_highdicom_converted_to_one_file(tmp_path):
    blanks = dict.fromkeys(("PatientBirthDate", "AccessionNumber", "ReferringPhysicianName"), "")
    folder = save(pet_series(ACTIVITY, ImageType=["ORIGINAL", "PRIMARY"], **blanks), tmp_path / "a")
    slices = list(map(pydicom.dcmread, folder.iterdir()))
    one = hd.legacy.LegacyConvertedEnhancedPETImage(slices, uid.generate_uid(), 1, uid.generate_uid(), 1)
    assert_is_the_scan(read_volume(save([one], tmp_path / "b")))


def test_a_phantoms_series_reads_back_and_only_the_files_hold_the_name(tmp_path):
    write_slices(pet_slices(Volume(SUV, PET_GRID, source=made.SOURCE)), tmp_path)
    assert_is_the_scan(volume := read_volume(tmp_path))
    assert "Phantom" not in repr(volume.source)
    assert read_identity(tmp_path, volume.source) == {"Patient name": "Phantom Test", "Birth date": ""}


def test_reading_can_be_cancelled(tmp_path):
    def cancel_late(fraction, step):
        if fraction > 0.8:
            raise Cancelled

    with pytest.raises(Cancelled):
        read_volume(save(pet_series(ACTIVITY), tmp_path), progress=cancel_late)
    assert gc.isenabled()


def test_convert_writes_all_frames_or_one_and_replaces_nothing_unasked(tmp_path, petseg_cli):
    scan, out = (
        save(made.repeated(dynamic, [{"ImageIndex": 1}, {"ImageIndex": 13}]), tmp_path / "a"),
        tmp_path / "a.nii",
    )
    assert "2 frames, unit SUVbw" in petseg_cli("convert", scan, out).out
    assert_is_the_scan(read_volume(out, frame=1))
    assert "SUVbw" in out.with_suffix(".json").read_text()
    assert petseg_cli("convert", scan, out, "--frame", 1).status == 2
    assert petseg_cli("convert", scan, out, "--frame", 1, "--overwrite").status == 0
    assert_is_the_scan(read_volume(out))


@pytest.mark.parametrize("name", ["a.nrrd", "b.nrrd"])
def test_converting_a_4d_file_keeps_its_sidecars_times(tmp_path, petseg_cli, name):
    tags = [{"AcquisitionTime": start, "ActualFrameDuration": 10_000} for start in ("110000", "110010")]
    petseg_cli("convert", save(made.repeated(dynamic, tags), tmp_path / "dicom"), tmp_path / "a.nii")
    (sidecar := tmp_path / "a.json").write_text(own := sidecar.read_text().replace("{", '{"TracerName": "water",'))
    assert petseg_cli("convert", tmp_path / "a.nii", tmp_path / name, "--overwrite").status == 0
    assert sidecar.read_text() == own
    assert json.loads((tmp_path / name).with_suffix(".json").read_text())["FrameTimesStart"] == [0, 10]


def test_the_real_phantom_and_a_compressed_ct(shared):
    phantom = read_volume(shared / "data/dicom/nema-phantom")
    assert phantom.unit == "unknown"
    assert "Units (0054,1001)" in phantom.flags[0].message
    in_sphere = phantom.voxels[made.ball(phantom.grid, 10, (55.0, 3.7, -5.5))]
    assert in_sphere.mean() > 100 * np.median(phantom.voxels)
    ct = read_volume(shared / "data/dicom/breast-planning", prefer="transmission")
    heart = read_volume(shared / "data/dicom/breast-planning/heart.nii.gz")
    assert heart.grid.matches(ct.grid)
    assert 0 < np.median(ct.voxels[heart.voxels > 0]) < 60
