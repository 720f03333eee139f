import shutil
import subprocess
import sys
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.coding import Code
from scipy.spatial.transform import Rotation

import made_dicom as made
import petseg
from made_dicom import CT_GRID, FRAME_UID, PET_GRID, SOURCE, ball, ct_series, pet_series, save
from petseg.base.block import Block
from petseg.base.box import Box
from petseg.base.errors import InputError
from petseg.base.grid import Grid
from petseg.base.progress import Cancelled
from petseg.base.source import Source
from petseg.base.structure import Structure
from petseg.base.volume import Volume
from petseg.files.images import read_image, write_image
from petseg.lesion.findings import Findings
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import Settings
from petseg.workflows.export import export_structures, read_structures
from petseg.workflows.export_inputs import as_structures
from petseg.workflows.export_placing import read_reference
from petseg.workflows.findings_folder import save_findings
from petseg.workflows.lesion import drawn_lesion, segment_request, with_contour


def awkward(grid=CT_GRID):
    """A hollow ball with an island inside, a second lung, lone voxels, a chessboard and a voxel in the corner."""
    mask = ball(grid, 18) & ~ball(grid, 12) | ball(grid, 5) | ball(grid, 6, (23, 20, 0))
    mask[3, 5, 5] = mask[0, 0, 0] = mask[-1, -1, -1] = True
    mask[5, 50:58, 2:10] = np.indices((8, 8)).sum(axis=0) % 2
    return mask


def structure(mask, grid=CT_GRID, name="GTV 1", source=SOURCE):
    return Structure(name, Block.of(mask, grid), method="PETSeg method t42", source=source)


def run(program, *arguments):
    found = shutil.which(program, path=Path(sys.executable).parent) or program
    result = subprocess.run([found, *arguments], capture_output=True, text=True, errors="replace")
    return result.returncode, result.stdout + result.stderr


def dicom_errors(path):
    text = run("dciodvfy", path)[1]
    assert "RTStructureSet" in text or "Segmentation" in text
    return {line for line in text.splitlines() if line.startswith("Error")}


def polygon_volume_ml(roi, step_mm):
    polygons = [np.reshape(contour.ContourData, (-1, 3)).T for contour in roi.ContourSequence]
    return sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y, _ in polygons) * step_mm / 1000


def centre(volume):
    return volume.grid.lps_of(np.argwhere(volume.voxels)).mean(axis=0)


@pytest.fixture(scope="module")
def ct(tmp_path_factory):
    return save(ct_series(), tmp_path_factory.mktemp("ct"))


@pytest.fixture(scope="module")
def exported(ct, tmp_path_factory):
    """An awkward mask on the CT's grid and a ball on the PET's, each with a margin, in every format."""
    out = tmp_path_factory.mktemp("out")
    masks = [structure(awkward()), structure(ball(PET_GRID, 11, (1, 2, 3)), PET_GRID, "Lésion")]
    names = {"rtstruct": "rs.dcm", "seg": "seg.dcm", "nifti": "m.nii.gz", "nrrd": "m.nrrd", "stl": "m.stl"}
    report = export_structures(masks, ct, margin_mm=3, **{kind: out / name for kind, name in names.items()})
    return out, report


def test_a_mask_on_the_ct_comes_back_voxel_for_voxel(ct, exported):
    out, report = exported
    for name in ("rs.dcm", "seg.dcm"):
        masks = read_structures(out / name, ct)
        assert list(masks) == ["GTV 1", "Lésion", "CTV 1", "CTV Lésion"]
        assert np.array_equal(masks["GTV 1"].voxels, awkward())
        assert (masks["CTV Lésion"].voxels >= masks["Lésion"].voxels).all()
    for name in ("m.nii.gz", "m.nrrd"):
        assert np.array_equal(read_image(out / name).voxels, awkward())
    assert [(flag.code, flag.message[:5]) for flag in report.flags] == [("cut_off", "CTV 1")]
    for each in (report.structures[index] for index in (0, 1, 3)):
        assert [file.volume_ml for file in each.files] == pytest.approx([each.before_ml] * 5, rel=0.005)
        assert all(file.path.is_file() for file in each.files)


def test_dciodvfy_finds_no_error(ct, exported):
    assert dicom_errors(exported[0] / "rs.dcm") == dicom_errors(exported[0] / "seg.dcm") == set()


def test_plastimatch_and_the_polygons_own_area_agree(exported, tmp_path):
    out, report = exported
    run("plastimatch", "convert", "--input", out / "rs.dcm", "--fixed", out / "m.nrrd", "--output-prefix", tmp_path)
    assert np.array_equal(read_image(tmp_path / "GTV 1.mha").voxels, awkward())
    # It names its files in Latin-1, which SimpleITK cannot open.
    theirs = [read_image(path.replace(tmp_path / "next.mha")).voxels for path in list(tmp_path.iterdir())]
    ours = [each.files[0].volume_ml for each in report.structures]
    assert sorted(mask.sum() * CT_GRID.voxel_ml for mask in theirs) == pytest.approx(sorted(ours))
    assert [polygon_volume_ml(roi, 2) for roi in pydicom.dcmread(out / "rs.dcm").ROIContourSequence] == pytest.approx(
        ours
    )


def test_dcmqi_agrees(exported, tmp_path):
    out, report = exported
    assert run("segimage2itkimage", "--inputDICOM", out / "seg.dcm", "--outputDirectory", tmp_path)[0] == 0
    theirs = [read_image(path) for path in sorted(tmp_path.glob("*.nrrd"))]
    volumes_ml = [np.count_nonzero(image.voxels) * image.grid.voxel_ml for image in theirs]
    assert volumes_ml == pytest.approx([each.files[1].volume_ml for each in report.structures])
    assert centre(theirs[0]) == pytest.approx(centre(Volume(awkward(), CT_GRID)))


def test_the_structure_set_follows_the_planning_systems_rules(tmp_path):
    grid = Grid.axial(CT_GRID.shape, (2.1, 0.9765625, 0.1 + 0.2), (-249.51171875, -460.51171875, -1234.56789))
    slices = ct_series(grid)
    slices[5].ImagePositionPatient[2] = round(slices[5].ImagePositionPatient[2] + 0.05, 4)
    mask = np.random.default_rng(0).random(grid.shape) < 0.01
    export_structures(structure(mask, grid), save(slices, tmp_path / "ct"), rtstruct=tmp_path / "out" / "rs.dcm")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["rs.dcm"]
    written = pydicom.dcmread(tmp_path / "out" / "rs.dcm")
    z_of = {each.SOPInstanceUID: each.ImagePositionPatient[2] for each in slices}
    [frame] = written.ReferencedFrameOfReferenceSequence
    [series] = frame.RTReferencedStudySequence[0].RTReferencedSeriesSequence
    assert {image.ReferencedSOPInstanceUID for image in series.ContourImageSequence} == set(z_of)
    assert (series.SeriesInstanceUID, frame.FrameOfReferenceUID) == (slices[0].SeriesInstanceUID, FRAME_UID)
    assert (written.StudyInstanceUID, written.PatientName) == (made.STUDY_UID, "Phantom^Test")
    assert (written.ApprovalStatus, written.SpecificCharacterSet) == ("UNAPPROVED", "ISO_IR 100")
    assert written.file_meta.TransferSyntaxUID.is_implicit_VR
    assert written.StructureSetROISequence[0].ROIDescription == "PETSeg method t42"
    for contour in written.ROIContourSequence[0].ContourSequence:
        assert max(map(len, contour.get_item("ContourData").value.split(b"\\"))) <= 16
        points = np.reshape(contour.ContourData, (-1, 3))
        assert contour.NumberOfContourPoints == len(points) >= 4
        assert points[:, 2] == pytest.approx(z_of[contour.ContourImageSequence[0].ReferencedSOPInstanceUID], abs=0.001)


@pytest.mark.parametrize("kind", ["feet first", "prone", "oblique", "enhanced", "pet", "sparse header"])
def test_other_kinds_of_reference(tmp_path, kind):
    matrix = np.eye(4)
    angles = {"feet first": (0, np.pi, 0), "prone": (0, 0, np.pi), "oblique": (0.2, 0.1, 0)}.get(kind, (0, 0, 0))
    matrix[:3, :3] = Rotation.from_rotvec(angles).as_matrix()
    grid = CT_GRID.transformed(matrix)
    slices = pet_series(1000.0, grid) if kind == "pet" else ct_series(grid)
    if kind == "sparse header":
        made.without(slices, "PatientName", "PatientSex", "StudyDate", "StudyTime", "StudyID", "SliceThickness")
    save(made.enhanced(slices) if kind == "enhanced" else slices, tmp_path)
    files = {"rtstruct": tmp_path / "rs.dcm", "seg": tmp_path / "seg.dcm"}
    report = export_structures(structure(awkward(grid), grid), tmp_path, **files)
    assert [flag.code for flag in report.flags] == ["not_axial"] * (kind == "oblique")
    for path in files.values():
        assert np.array_equal(read_structures(path, tmp_path)["GTV 1"].voxels, awkward(grid))
        assert dicom_errors(path) == set()


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_what_an_anonymiser_left_invalid_is_copied_as_it_is(tmp_path):
    save(ct_series(PatientSex="U", PatientBirthDate="00000000", PatientName="Müller^Jörg"), tmp_path)
    export_structures(structure(awkward()), tmp_path, rtstruct=tmp_path / "rs.dcm", seg=tmp_path / "seg.dcm")
    for written in map(pydicom.dcmread, tmp_path.glob("*.dcm")):
        assert (written.PatientSex, written.PatientName, written.SpecificCharacterSet) == (
            "U",
            "Müller^Jörg",
            "ISO_IR 100",
        )


@pytest.mark.parametrize(
    ("charset", "name"),
    [("GB18030", "王^小东"), ("ISO_IR 144", "Иванов^Пётр"), (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎")],
)
def test_a_name_in_another_script_survives_writing_and_appending(tmp_path, charset, name):
    ct, lesion = save(ct_series(SpecificCharacterSet=charset, PatientName=name), tmp_path / "ct"), structure(awkward())
    export_structures(lesion, ct, rtstruct=tmp_path / "rs.dcm", seg=tmp_path / "seg.dcm")
    theirs = pydicom.dcmread(tmp_path / "rs.dcm")
    theirs.SpecificCharacterSet, theirs.PatientName = charset, name
    theirs.save_as(tmp_path / "rs.dcm")
    export_structures(lesion, ct, rtstruct=tmp_path / "more.dcm", append_to=tmp_path / "rs.dcm")
    assert [pydicom.dcmread(path).PatientName for path in tmp_path.glob("*.dcm")] == [name] * 3


@pytest.mark.parametrize("kind", ["rtstruct", "seg"])
@pytest.mark.parametrize("offset_mm", [0, 0.5, 1])
def test_contours_of_thick_slices_fill_the_thin_ones_between(tmp_path, kind, offset_mm):
    coarse, fine = Grid.axial((13, 16, 16), 4), Grid.axial((53, 16, 16), (1, 4, 4), (-30, -30, offset_mm - 26))
    islands = np.zeros(coarse.shape, bool)
    islands[[1, 9], 5, 5] = True
    masks = [structure(ball(coarse, 13), coarse), structure(islands, coarse, "Islands")]
    export_structures(masks, save(ct_series(coarse), tmp_path / "coarse"), **{kind: tmp_path / "out.dcm"})
    found = read_structures(tmp_path / "out.dcm", save(ct_series(fine), tmp_path / "fine"))
    assert [mask.voxels.sum() for mask in found.values()] == [4 * each.mask.voxels.sum() for each in masks]


@pytest.mark.parametrize(
    ("keyword", "value", "cause"),
    [("SOPInstanceUID", "", "lacks"), ("SOPInstanceUID", None, "share a"), ("FrameOfReferenceUID", "2.25.9", "differ")],
)
def test_a_reference_whose_slices_cannot_be_referred_to_is_refused(tmp_path, keyword, value, cause):
    slices = ct_series()
    path = made.path_of(slices[5], save(slices, tmp_path))
    one = pydicom.dcmread(path)
    setattr(one, keyword, slices[4].SOPInstanceUID if value is None else value)
    one.save_as(path)
    with pytest.raises(InputError, match=f"{cause}.* {keyword}"):
        read_reference(tmp_path)


def test_a_ct_that_changes_its_step_gets_contours_on_its_own_slices(tmp_path):
    slices = ct_series()
    ct = save(slices[:10:2] + slices[10:], tmp_path / "ct")
    lesion = structure(ball(PET_GRID, 15), PET_GRID)
    report = export_structures(lesion, ct, rtstruct=tmp_path / "rs.dcm", seg=tmp_path / "seg.dcm")
    heights = {
        each.ContourData[2] for each in pydicom.dcmread(tmp_path / "rs.dcm").ROIContourSequence[0].ContourSequence
    }
    assert heights <= {each.ImagePositionPatient[2] for each in slices[:10:2] + slices[10:]}
    assert report.structures[0].files[0].volume_ml == pytest.approx(lesion.mask.volume_ml, rel=0.06)


def test_a_4d_ct_needs_a_phase(tmp_path):
    slices = made.repeated(lambda _, **tags: ct_series(**tags), [{"TriggerTime": 0}, {"TriggerTime": 400}])
    save(slices, tmp_path)
    with pytest.raises(InputError, match="2 frames or phases"):
        export_structures(structure(awkward()), tmp_path, rtstruct=tmp_path / "rs.dcm")
    export_structures(structure(awkward()), read_reference(tmp_path, frame=2), rtstruct=tmp_path / "rs.dcm")
    used = {
        each.value
        for each in pydicom.dcmread(tmp_path / "rs.dcm").iterall()
        if each.keyword == "ReferencedSOPInstanceUID"
    }
    assert used - {made.STUDY_UID} == {each.SOPInstanceUID for each in slices[24:]}
    files = {"rtstruct": tmp_path / "more.dcm", "append_to": tmp_path / "rs.dcm"}
    with pytest.raises(InputError, match="another phase"):
        export_structures(structure(awkward()), read_reference(tmp_path, frame=1), **files)


def test_an_appended_roi_inherits_no_contours_of_a_deleted_one(ct, exported, tmp_path):
    original = pydicom.dcmread(exported[0] / "rs.dcm")
    del original.StructureSetROISequence[-1]
    original.save_as(tmp_path / "before.dcm")
    export_structures(structure(awkward()), ct, rtstruct=tmp_path / "after.dcm", append_to=tmp_path / "before.dcm")
    after = pydicom.dcmread(tmp_path / "after.dcm")
    assert [roi.ROINumber for roi in after.StructureSetROISequence] == [1, 2, 3, 5]


def test_appending_keeps_the_rois_and_takes_a_free_name(ct, exported, tmp_path):
    original = pydicom.dcmread(exported[0] / "rs.dcm")
    original.ApprovalStatus, original.ReviewerName, original.ReviewDate = "APPROVED", "A^B", "20250101"
    original.StructureSetROISequence[0].ROINumber = 9
    original.ROIContourSequence[0].ReferencedROINumber = original.RTROIObservationsSequence[0].ReferencedROINumber = 9
    original.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    pydicom.dcmwrite(before := tmp_path / "before.dcm", original)
    additions = [
        structure(ball(CT_GRID, 5), name=name) for name in ("gtv 1", "病变", "Left lower lobe A", "Left lower lobe B")
    ]
    report = export_structures(additions, ct, rtstruct=tmp_path / "after.dcm", append_to=before)
    assert [each.name for each in report.structures] == ["gtv 1_2", "病变", "Left lower lobe A", "2_Left lower lobe B"]
    assert [flag.code for flag in report.flags] == ["renamed", "renamed", "utf8"]
    after = pydicom.dcmread(tmp_path / "after.dcm")
    for keyword in ("StructureSetROISequence", "ROIContourSequence", "RTROIObservationsSequence"):
        assert list(after[keyword].value)[:4] == list(original[keyword].value)
    assert [roi.ROINumber for roi in after.StructureSetROISequence[4:]] == [10, 11, 12, 13]
    assert after.PredecessorStructureSetSequence[0].ReferencedSOPInstanceUID == original.SOPInstanceUID
    assert after.SOPInstanceUID == after.file_meta.MediaStorageSOPInstanceUID != original.SOPInstanceUID
    assert (after.ApprovalStatus, "ReviewerName" in after) == ("UNAPPROVED", False)


def test_appending_refuses_the_original_another_series_and_a_cut_file(ct, exported, tmp_path):
    existing, lesion, out = exported[0] / "rs.dcm", structure(awkward()), tmp_path / "out.dcm"
    with pytest.raises(InputError, match="stays as it is"):
        export_structures(lesion, ct, rtstruct=existing, append_to=existing, overwrite=True)
    with pytest.raises(InputError, match="another series"):
        export_structures(lesion, save(ct_series(), tmp_path / "ct"), rtstruct=out, append_to=existing)
    whole = existing.read_bytes()
    for length in (200, 1000, len(whole) // 2, len(whole) - 200, len(whole) - 60):
        (tmp_path / "cut.dcm").write_bytes(whole[:length])
        with pytest.raises(InputError):
            export_structures(lesion, ct, rtstruct=out, append_to=tmp_path / "cut.dcm")
    assert not out.exists()


def test_another_patient_is_refused_whatever_else_is_given(ct, tmp_path):
    stranger = structure(awkward(), source=Source(patient_id="P2", frame_of_reference_uid=FRAME_UID))
    with pytest.raises(InputError, match="another patient"):
        export_structures(stranger, ct, rtstruct=tmp_path / "rs.dcm", transform=np.eye(4), same_frame=True)


@pytest.mark.parametrize("form", ["matrix", "itk", "registration"])
def test_another_frame_of_reference_needs_a_transform(ct, tmp_path, form):
    lesion = structure(ball(PET_GRID, 8, (10, 0, 0)), PET_GRID, source=Source("P1", frame_of_reference_uid="2.25.9"))
    with pytest.raises(InputError, match="different frames of reference"):
        export_structures(lesion, ct, rtstruct=tmp_path / "rs.dcm", same_frame=True)
    transform = np.array([[0, -1, 0, 3], [1, 0, 0, 4], [0, 0, 1, 5], [0, 0, 0, 1.0]])
    expected = (transform @ (*lesion.mask.points_lps().mean(axis=0), 1))[:3]
    if form == "itk":
        ct_to_pet = sitk.Euler3DTransform((0, 0, 0), 0, 0, np.pi / 2, (3, 4, 5)).GetInverse()
        sitk.WriteTransform(ct_to_pet, transform := tmp_path / "pet.tfm")
    elif form == "registration":
        [transform] = save([made.registration(transform, "2.25.9")], tmp_path / "reg").iterdir()
    export_structures(lesion, ct, rtstruct=tmp_path / "rs.dcm", transform=transform)
    assert centre(read_structures(tmp_path / "rs.dcm", ct)["GTV 1"]) == pytest.approx(expected, abs=0.3)


def test_a_registration_of_other_scans_is_refused(ct, tmp_path):
    [path] = save([made.registration(np.eye(4), "2.25.8")], tmp_path).iterdir()
    lesion = structure(awkward(), source=Source("P1", frame_of_reference_uid="2.25.9"))
    with pytest.raises(InputError, match="does not register the mask's frame"):
        export_structures(lesion, ct, rtstruct=tmp_path / "rs.dcm", transform=path)


def test_a_registration_that_would_be_ignored_is_refused(ct, tmp_path):
    shift = np.eye(4)
    shift[0, 3] = 5
    within, empty = made.registration(shift, FRAME_UID), made.registration(shift, "2.25.9")
    del empty.RegistrationSequence[1].MatrixRegistrationSequence
    by_columns = made.registration(shift.T, "2.25.9")
    for dataset, cause in ((within, "within one frame"), (empty, "damaged matrix"), (by_columns, "last row")):
        path = made.path_of(dataset, save([dataset], tmp_path))
        with pytest.raises(InputError, match=cause):
            export_structures(structure(awkward(), source=Source()), ct, rtstruct=tmp_path / "rs.dcm", transform=path)


@pytest.mark.parametrize("matrix", [np.zeros((4, 4)), np.full((4, 4), np.nan), np.eye(4) + np.eye(4, k=-3), [[1]]])
def test_a_matrix_that_is_no_transform_is_refused(ct, tmp_path, matrix):
    with pytest.raises(InputError, match="transform's matrix must"):
        export_structures(structure(awkward()), ct, rtstruct=tmp_path / "rs.dcm", transform=matrix)


def test_unrelated_masks_share_no_label_map_and_no_transform(ct, tmp_path):
    def pair(*source):
        return [structure(awkward()), structure(awkward(), name="Other", source=Source(*source))]

    with pytest.raises(InputError, match="different patients"):
        export_structures(pair("P2"), nrrd=tmp_path / "m.nrrd")
    for reference, transform in ((None, None), (ct, np.eye(4))):
        with pytest.raises(InputError, match="different frames"):
            export_structures(pair("P1", "", "", "2.25.9"), reference, transform=transform, nrrd=tmp_path / "m.nrrd")


def test_a_bare_mask_needs_the_exact_grid_or_the_users_word(ct, tmp_path, petseg_cli):
    write_image(Volume(awkward() * np.uint8(255), CT_GRID), tmp_path / "fine.nrrd")
    write_image(
        Volume(ball(PET_GRID, 6, (-15, 0, 0)) + 3.0 * ball(PET_GRID, 9, (9, 0, 0)), PET_GRID), tmp_path / "two.nii"
    )
    target = "--reference", ct, "--rtstruct", tmp_path / "rs.dcm", "--overwrite"
    assert petseg_cli("export", tmp_path / "fine.nrrd", *target).out.startswith("fine (GTV)")
    assert "--same-frame" in petseg_cli("export", tmp_path / "two.nii", *target).err
    chosen = (
        "--name",
        "Node",
        "--name",
        "Liver",
        "--type",
        "gtv",
        "--type",
        "organ",
        "--margin",
        2,
        "--margin-type",
        "ptv",
    )
    assert petseg_cli("export", tmp_path / "two.nii", *target, "--same-frame", *chosen).status == 0
    written = pydicom.dcmread(tmp_path / "rs.dcm")
    assert [roi.ROIName for roi in written.StructureSetROISequence] == ["Node", "Liver", "PTV Node", "PTV Liver"]
    assert [roi.RTROIInterpretedType for roi in written.RTROIObservationsSequence] == ["GTV", "ORGAN", "PTV", "PTV"]


def test_a_structure_past_the_ct_is_reported_or_refused(ct, tmp_path):
    tall = Grid.axial((40, 16, 16), 4)
    report = export_structures(structure(ball(tall, 12, (0, 0, 24)), tall), ct, rtstruct=tmp_path / "a.dcm")
    [half] = report.structures
    assert half.files[0].volume_ml == pytest.approx(half.before_ml / 2, rel=0.01)
    assert f"{half.before_ml - half.files[0].volume_ml:.3g} ml" in report.flags[0].message
    with pytest.raises(InputError, match="none of the reference's slices"):
        export_structures(structure(ball(tall, 12, (0, 0, 60)), tall), ct, rtstruct=tmp_path / "b.dcm")


def test_nothing_is_replaced_unasked_or_left_half_done(ct, tmp_path):
    def cancel_at_the_last(fraction, step):
        if step.endswith(".stl"):
            raise Cancelled

    masks, taken = [structure(awkward()), structure(ball(CT_GRID, 5), name="../a:b")], tmp_path / "m_2__a_b.stl"
    taken.write_text("mine")
    files = {"rtstruct": tmp_path / "rs.dcm", "stl": tmp_path / "m.stl"}
    with pytest.raises(InputError, match="already exists"):
        export_structures(masks, ct, **files)
    with pytest.raises(Cancelled):
        export_structures(masks, ct, overwrite=True, progress=cancel_at_the_last, **files)
    assert (list(tmp_path.iterdir()), taken.read_text()) == ([taken], "mine")


def export_balls(folder, *names, **options):
    masks = [structure(ball(PET_GRID, 8 + index), PET_GRID, name) for index, name in enumerate(names)]
    return export_structures(masks, nifti=folder / "m.nii.gz", stl=folder / "m.stl", **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("before", "after"), [("ABC", "AB"), ("AB", "A"), ("A", "AB"), ("AB", "CD")])
def test_replacing_an_export_leaves_nothing_of_it(tmp_path, before, after):
    export_balls(tmp_path / "again", *before)
    export_balls(tmp_path / "again", *after, overwrite=True)
    export_balls(tmp_path / "fresh", *after)
    assert contents(tmp_path / "again") == contents(tmp_path / "fresh")


def test_files_of_the_user_and_of_other_exports_are_never_deleted(tmp_path):
    export_structures(structure(awkward()), stl=tmp_path / "m_7_Liver.stl", nifti=tmp_path / "m_7_Liver.nii.gz")
    (tmp_path / "m_3_C.stl").write_text("mine")
    others = contents(tmp_path)
    export_balls(tmp_path, "A", "B")
    export_balls(tmp_path, "A", overwrite=True)
    assert others.items() <= contents(tmp_path).items()


@pytest.mark.parametrize("changed", ["m_2_B.stl", "m_2_B.nii.gz", "m.stl"])
def test_a_leftover_that_was_changed_stops_the_export(tmp_path, changed):
    export_balls(tmp_path, "A", "B")
    (tmp_path / changed).write_text("edited")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{changed} would pass for part of this export"):
        export_balls(tmp_path, "C", "D", overwrite=True)
    assert contents(tmp_path) == before


def test_leftovers_go_only_with_leave_to_overwrite(tmp_path):
    export_structures([structure(awkward()), structure(awkward(), name="B")], stl=tmp_path / "m.stl")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        export_structures(structure(awkward()), stl=tmp_path / "m.stl")
    assert contents(tmp_path) == before
    for path in tmp_path.glob("m*"):
        path.unlink()
    export_balls(tmp_path, "A", "B")  # The hidden list alone stands in nobody's way.


def test_a_lesion_is_described_alike_from_memory_and_from_its_folder(tmp_path):
    pet = Volume(np.where(ball(PET_GRID, 10), 8, 1).astype(np.float32), PET_GRID, "SUVbw", SOURCE)
    found = segment_request(pet, LesionRequest(Box((0, 0, 0), (40, 40, 40)), Settings("t42"), name="Found"))
    painted = Block.of(ball(PET_GRID, 7), PET_GRID)
    lesions = {
        " method t42, 42 % of maximum": found,
        " method t42, edited by hand, 42 % of maximum": with_contour(pet, found, painted),
        ", drawn by hand": drawn_lesion(pet, painted, "Drawn"),
    }
    for how, lesion in lesions.items():
        save_findings(pet, Findings(PET_GRID, pet.unit, SOURCE, (lesion,), {}, ()), tmp_path, overwrite=True)
        described = [(each.name, each.method) for each in as_structures([lesion, tmp_path])]
        assert described == [(lesion.request.name, f"PETSeg {petseg.__version__}{how}")] * 2


def test_a_seg_says_that_its_source_was_compressed_with_loss(tmp_path):
    export_structures(structure(awkward()), save(ct_series(LossyImageCompression="01"), tmp_path), seg=tmp_path / "s")
    assert (pydicom.dcmread(tmp_path / "s").LossyImageCompression, dicom_errors(tmp_path / "s")) == ("01", set())


def test_a_damaged_seg_is_refused(ct, exported, tmp_path):
    whole, path = (exported[0] / "seg.dcm").read_bytes(), tmp_path / "seg.dcm"
    for length in range(200, len(whole), len(whole) // 12):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError):
            read_structures(path, ct)
    dataset = pydicom.dcmread(exported[0] / "seg.dcm")
    del dataset.PerFrameFunctionalGroupsSequence[3].SegmentIdentificationSequence
    dataset.save_as(path)
    with pytest.raises(InputError, match="none of its segments"):
        read_structures(path, ct)


@pytest.mark.parametrize(("kind", "inside", "outside"), [("LABELMAP", 1, 0), ("FRACTIONAL", 0.51, 0.49)])
def test_label_map_and_fractional_segs_of_other_programs(tmp_path, kind, inside, outside):
    blanks = dict.fromkeys(("PatientBirthDate", "AccessionNumber"), "")
    save(slices := ct_series(**blanks), tmp_path)
    tissue = Code("85756007", "SCT", "Tissue")
    segments = [hd.seg.SegmentDescription(1, "Theirs", tissue, tissue, "MANUAL")]
    values = np.where(awkward(), inside, outside).astype(np.uint8 if kind == "LABELMAP" else float)
    theirs = hd.seg.Segmentation(slices, values, kind, segments, hd.UID(), 1, hd.UID(), 1, "a", "b", "1", "0")
    theirs.save_as(tmp_path / "seg.dcm")
    [mask] = read_structures(tmp_path / "seg.dcm", tmp_path).values()
    assert np.array_equal(mask.voxels, awkward())


def test_rois_of_another_frame_of_reference_are_not_read(ct, exported, tmp_path):
    both = pydicom.dcmread(exported[0] / "rs.dcm")
    both.StructureSetROISequence[1].ReferencedFrameOfReferenceUID = "2.25.9"
    both.save_as(tmp_path / "rs.dcm")
    assert list(read_structures(tmp_path / "rs.dcm", ct)) == ["GTV 1", "CTV 1", "CTV Lésion"]


@pytest.mark.parametrize("name", ["rs.dcm", "seg.dcm"])
@pytest.mark.parametrize("shape", [(24, 64, 64), (22, 64, 64), (24, 62, 64)])
def test_reading_onto_a_smaller_series_flags_what_is_cut(exported, tmp_path, name, shape):
    masks = read_structures(exported[0] / name, save(ct_series(Grid.axial(shape, (2, 1, 1))), tmp_path))
    assert [flag.code for flag in masks["GTV 1"].flags] == ["cut_off"] * (shape != CT_GRID.shape)
    assert masks["Lésion"].flags == ()


@pytest.mark.parametrize(
    ("value", "options", "cause"),
    [
        (0, ["--rtstruct", "a"], "nothing to export"),
        (0.5, ["--rtstruct", "a"], "not a label map"),
        (1, [], "Choose something to write"),
        (1, ["--append-to", "a"], "--rtstruct"),
        (1, ["--rtstruct", "a", "--seg", "a"], "same file"),
        (1, ["--nifti", "a.png"], "must end in"),
        (1, ["--seg", "a", "--name", "a\\b"], "backslash"),
        (1, ["--seg", "a", "--name", "a" * 65], "longer than"),
        (1, ["--seg", "a", "--name", "a", "--name", "b"], "number of names"),
        (1, ["--seg", "a", "--margin", "-3"], "margin must be"),
        (1, ["--seg", "a", "--margin", "0.3"], "the least is 0.5 mm"),
        (1, ["--seg", "a", "--transform", "mask.nii"], "neither an ITK transform"),
    ],
)
def test_bad_requests_get_one_sentence(ct, tmp_path, monkeypatch, petseg_cli, value, options, cause):
    monkeypatch.chdir(tmp_path)
    write_image(Volume(awkward() * np.float32(value), CT_GRID), tmp_path / "mask.nii")
    result = petseg_cli("export", "mask.nii", "--reference", ct, *options)
    assert (result.status, result.err.count("\n"), len(list(tmp_path.iterdir()))) == (2, 1, 1)
    assert cause in result.err


def test_from_a_real_pet_folder_to_a_structure_set_on_its_ct(shared, tmp_path, petseg_cli):
    case = shared / "data/dicom/sarcoma-001"
    clinical = read_structures(case / "rtstruct-ct.dcm", case)["GTV_Mass_CT"]
    points = clinical.grid.lps_of(np.argwhere(clinical.voxels))
    box = *(points.min(axis=0) - 10), *(points.max(axis=0) + 10)
    assert petseg_cli("lesion", case, "--box", *box, "--method", "fhmc", "--out", tmp_path / "read").status == 0
    result = petseg_cli("export", tmp_path / "read", "--reference", case, "--rtstruct", tmp_path / "rs.dcm")
    assert (result.status, result.err) == (0, "")
    [ours] = read_structures(tmp_path / "rs.dcm", case).values()
    assert (ours.voxels & clinical.voxels).sum() > 0.7 * ours.voxels.sum()
    written, on_pet = pydicom.dcmread(tmp_path / "rs.dcm"), read_image(tmp_path / "read" / "mask.nii.gz")
    assert "fhmc" in written.StructureSetROISequence[0].ROIDescription
    volume_ml = polygon_volume_ml(written.ROIContourSequence[0], ours.grid.spacing_mm[0])
    assert volume_ml == pytest.approx(on_pet.voxels.sum() * on_pet.grid.voxel_ml, rel=0.005)
    assert dicom_errors(tmp_path / "rs.dcm") <= dicom_errors(case / "rtstruct-ct.dcm")
    stranger = petseg_cli(
        "export", tmp_path / "read", "--reference", case.parent / "breast-planning", "--seg", tmp_path / "s"
    )
    assert "another patient" in stranger.err


def test_appending_the_extracted_heart_to_a_real_eclipse_set(shared, tmp_path, petseg_cli):
    case, out = shared / "data/dicom/breast-planning", tmp_path / "rs.dcm"
    assert petseg_cli("heart", case, "--out", tmp_path / "heart").status == 0
    result = petseg_cli(
        "export", tmp_path / "heart", "--reference", case, "--rtstruct", out, "--append-to", case / "rtstruct.dcm"
    )
    assert result.out.startswith("Heart_2 (ORGAN)")
    before, after = pydicom.dcmread(case / "rtstruct.dcm"), pydicom.dcmread(out)
    for keyword in ("StructureSetROISequence", "ROIContourSequence", "RTROIObservationsSequence"):
        assert list(after[keyword].value)[:-1] == list(before[keyword].value)
    assert after.StructureSetROISequence[-1].ROIDescription.endswith("method auto")
    masks, planned = read_structures(out, case), read_image(case / "heart.nii.gz").voxels
    assert np.array_equal(masks["Heart_2"].voxels, read_image(tmp_path / "heart" / "heart.nii.gz").voxels)
    assert (masks["Heart"].voxels != planned).sum() < 0.001 * planned.sum()
    assert dicom_errors(out) == set()
