import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import made_dicom as made
import petseg
from made_dicom import CT_GRID, PET_GRID, SOURCE, ball, ct_series, pet_series, save
from made_structures import run, structure
from petseg import InputError, Volume, export_structures, read_structures
from petseg.base.volume import Frames
from petseg.files.images import read_image, write_image

SUV = np.random.default_rng(1).uniform(1, 9, PET_GRID.shape).astype(np.float32)
MASKS = {
    "BODY": ball(PET_GRID, 23),
    "GTV_PET": ball(PET_GRID, 9, (-4, 0, 0)),
    "GTV_CT": ball(PET_GRID, 9, (4, 0, 0)),
    "CTV": ball(PET_GRID, 16),
    "Liver": ball(PET_GRID, 6, (0, 16, 0)),
}
TYPES = "EXTERNAL", "GTV", "GTV", "CTV", "ORGAN"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    pet = save(pet_series(SUV * made.bq_per_suv()), folder / "pet")
    masks = [replace(structure(mask, PET_GRID, name), algorithm="MANUAL") for name, mask in MASKS.items()]
    files = {"rtstruct": folder / "rs.dcm", "seg": folder / "seg.dcm", "nrrd": folder / "a.seg.nrrd"}
    export_structures(masks, pet, roi_types=TYPES, **files)
    return folder


def result_of(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.mark.parametrize("name", ["rs.dcm", "seg.dcm", "a.seg.nrrd"])
def test_overlapping_structures_are_measured_and_stored_whole_and_totals_count_tumour_once(
    case, tmp_path, petseg_cli, name
):
    done = petseg_cli("measure", case / "pet", "--mask", case / name, "--out", out := tmp_path / "out")
    assert done.status == 0 and "Totals leave out what is not a tumour: BODY, CTV, Liver" in done.out
    result, findings, tumour = result_of(out), petseg.load_findings(out), MASKS["GTV_PET"] | MASKS["GTV_CT"]
    assert [each["name"] for each in result["lesions"]] == list(MASKS)
    for item, lesion, mask in zip(result["lesions"], findings.lesions, MASKS.values(), strict=True):
        expected = mask.sum() * 0.064, SUV[mask].max(), SUV[mask].mean()
        assert (item["volume_ml"], item["max"], item["mean"]) == pytest.approx(expected, rel=1e-3)
        assert np.array_equal(lesion.mask, mask) and np.array_equal(lesion.metabolic.full(), mask)
    expected = tumour.sum() * 0.064, SUV[tumour].sum() * 0.064
    assert (result["totals"]["mtv_ml"], result["totals"]["tlg"]) == pytest.approx(expected, rel=1e-3)
    assert findings.totals.mtv_ml == result["totals"]["mtv_ml"]
    report = export_structures(out, case / "pet", rtstruct=tmp_path / "again.dcm")
    assert tuple(each.roi_type for each in report.structures) == TYPES
    again = read_structures(tmp_path / "again.dcm", case / "pet")
    assert all(np.array_equal(again[key].voxels, mask) for key, mask in MASKS.items())


def test_an_edit_to_either_file_of_overlapping_contours_is_noticed(case, tmp_path, petseg_cli):
    petseg_cli("measure", case / "pet", "--mask", case / "rs.dcm", "--out", tmp_path)
    labels = read_image(tmp_path / "mask.nii.gz")
    write_image(labels.like(np.roll(labels.voxels, 1, 1)), tmp_path / "mask.nii.gz")
    for use in (petseg.load_findings, lambda folder: export_structures(folder, nifti=folder / "a.nii")):
        with pytest.raises(InputError, match="no longer agree"):
            use(tmp_path)


def test_rois_are_chosen_by_name_or_label_and_typed(case, tmp_path, petseg_cli):
    request = "measure", case / "pet", "--out", tmp_path / "out", "--overwrite"
    petseg_cli(*request, "--mask", case / "rs.dcm", "--roi", "liver", "--roi", "gtv_ct", "--type", "gtv")
    result = result_of(tmp_path / "out")
    assert [(each["name"], each["is_tumour"]) for each in result["lesions"]] == [("GTV_CT", True), ("Liver", True)]
    assert not (tmp_path / "out" / "contours.seg.nrrd").exists()
    assert "those given are BODY, GTV_PET" in petseg_cli(*request, "--mask", case / "seg.dcm", "--roi", "GTV").err
    write_image(Volume((MASKS["GTV_CT"] + 5 * MASKS["Liver"]).astype(np.uint8), PET_GRID), tmp_path / "two.nii")
    petseg_cli(*request, "--mask", tmp_path / "two.nii", "--roi", 5)
    assert [each["name"] for each in result_of(tmp_path / "out")["lesions"]] == ["two 5"]


def test_contours_of_another_patient_frame_or_place_are_refused(case):
    pet = petseg.read_volume(case / "pet")
    away = np.eye(4) + 500 * np.eye(4, k=3)
    scans = {
        "another patient": replace(pet, source=replace(pet.source, patient_id="P2")),
        "different frames": replace(pet, source=replace(pet.source, frame_of_reference_uid="2.25.9")),
        "outside the scan": replace(pet, grid=pet.grid.transformed(away)),
    }
    for cause, scan in scans.items():
        with pytest.raises(InputError, match=cause):
            petseg.measure_contours(scan, case / "rs.dcm")
    moved = petseg.measure_contours(scans["outside the scan"], case / "seg.dcm", rois=["Liver"], transform=away)
    assert np.array_equal(moved.lesions[0].mask, MASKS["Liver"])


def test_specks_on_a_fine_grid_do_not_swell_and_voxels_without_a_value_are_left_out():
    specks = np.random.default_rng(0).random(CT_GRID.shape) < 0.001
    drawn, values = ball(CT_GRID, 10) | specks, SUV.copy()
    [lesion] = petseg.measure_contours(Volume(values, PET_GRID), Volume(drawn, CT_GRID)).lesions
    assert lesion.volume_ml == pytest.approx(drawn.sum() * 0.002, abs=0.032)
    values[6, 8, 8] = np.nan
    [holed] = petseg.measure_contours(Volume(values, PET_GRID), Volume(drawn, CT_GRID)).lesions
    assert np.isfinite(holed.uptake.tlg) and [flag.code for flag in holed.flags] == ["unmeasured_voxels"]


def test_a_seg_by_dcmqi_comes_back_with_each_segments_volume(case, tmp_path, petseg_cli):
    blanks = dict.fromkeys(("PatientBirthDate", "AccessionNumber"), "")
    ct, parts = (
        save(ct_series(**blanks), tmp_path / "ct"),
        [ball(CT_GRID, 9, (-12, 0, 0)), ball(CT_GRID, 7, (12, 5, 8))],
    )
    write_image(Volume((parts[0] + 2 * parts[1]).astype(np.uint8), CT_GRID), tmp_path / "labels.nrrd")
    tissue = {"CodeValue": "85756007", "CodingSchemeDesignator": "SCT", "CodeMeaning": "Tissue"}
    common = {
        "SegmentedPropertyCategoryCodeSequence": tissue,
        "SegmentedPropertyTypeCodeSequence": tissue,
        "SegmentAlgorithmType": "MANUAL",
    }
    segments = [common | {"labelID": label, "SegmentLabel": name} for label, name in ((1, "Tumour"), (2, "Node"))]
    (tmp_path / "meta.json").write_text(
        json.dumps({"SeriesNumber": "5", "InstanceNumber": "1", "segmentAttributes": [segments]})
    )
    inputs = (
        "--inputImageList",
        tmp_path / "labels.nrrd",
        "--inputDICOMDirectory",
        ct,
        "--inputMetadata",
        tmp_path / "meta.json",
    )
    assert run("itkimage2segimage", *inputs, "--outputDICOM", tmp_path / "seg.dcm")[0] == 0
    assert petseg_cli("measure", case / "pet", "--mask", tmp_path / "seg.dcm", "--out", tmp_path / "out").status == 0
    volumes = {each["name"]: each["volume_ml"] for each in result_of(tmp_path / "out")["lesions"]}
    assert volumes == pytest.approx({"Tumour": parts[0].sum() * 0.002, "Node": parts[1].sum() * 0.002}, abs=0.033)


def test_a_dynamic_scan_gives_each_regions_curve(case, tmp_path, petseg_cli):
    write_image(
        Frames(np.stack([SUV, 3 * SUV, 2 * SUV]), PET_GRID, "Bq/ml", SOURCE), scan := tmp_path / "dynamic.nii.gz"
    )
    request = "measure", scan, "--mask", case / "rs.dcm", "--out", (out := tmp_path / "out"), "--overwrite"
    assert "last of 3 frames" in petseg_cli(*request, "--durations", "2x10,30").out
    rows = list(csv.DictReader((out / "curves.csv").read_text().splitlines()))
    assert [float(row["frame_start_s"]) for row in rows] == [0, 10, 20] and (out / "curves.png").exists()
    curves = petseg.measure_curves(petseg.read_dynamic(scan), case / "seg.dcm").means
    for name, mask in MASKS.items():
        expected = pytest.approx(SUV[mask].mean() * np.array([1, 3, 2]), rel=1e-5)
        assert [float(row[name]) for row in rows] == expected and curves[name] == expected
    petseg_cli(*request, "--frame", 2)
    assert result_of(out)["lesions"][0]["max"] == pytest.approx(3 * SUV[MASKS["BODY"]].max())
    assert not (out / "curves.csv").exists()


def test_the_figures_of_a_dynamic_scan_have_its_sidecars_unit(shared, tmp_path, petseg_cli):
    water = shared / "data" / "water"
    done = petseg_cli("measure", water / "water_1.nii.gz", "--mask", water / "water_1_heart.nii.gz", "--out", tmp_path)
    assert "Max (Bq/ml)" in done.out


def test_the_real_sarcoma_with_its_ct_structure_set(shared, tmp_path, petseg_cli):
    case = shared / "data/dicom/sarcoma-001"
    assert petseg_cli("measure", case / "pet", "--mask", case / "rtstruct-ct.dcm", "--out", tmp_path).status == 0
    [gtv] = result_of(tmp_path)["lesions"]
    assert (gtv["name"], gtv["max"]) == ("GTV_Mass_CT", pytest.approx(7.91, abs=0.005))


def test_a_dynamic_dicom_series_gives_curves_at_its_own_times(case, tmp_path, petseg_cli):
    times = [{"AcquisitionTime": time, "ActualFrameDuration": 60_000} for time in ("110000", "110100")]
    scan = save(made.repeated(made.dynamic, times), tmp_path / "pet")
    done = petseg_cli("measure", scan, "--mask", case / "seg.dcm", "--roi", "Liver", "--out", tmp_path / "out")
    assert done.status == 0, done.err
    rows = list(csv.DictReader((tmp_path / "out" / "curves.csv").read_text().splitlines()))
    mean = made.ACTIVITY[MASKS["Liver"]].mean()
    assert [(float(row["frame_start_s"]), row["unit"]) for row in rows] == [(0, "Bq/ml"), (60, "Bq/ml")]
    assert [float(row["Liver"]) for row in rows] == pytest.approx([mean, 2 * mean], rel=1e-3)


def test_dmax_spans_the_separate_parts_of_one_structure():
    nodes = ball(PET_GRID, 5, (-22, 2, 2)) | ball(PET_GRID, 5, (22, 2, 2))
    findings = petseg.measure_contours(Volume(SUV, PET_GRID), Volume(nodes, PET_GRID))
    assert (len(findings.lesions), findings.totals.dmax_mm) == (1, pytest.approx(44))
