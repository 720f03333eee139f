"""Trimming, margins, joining and the measurement report."""

import json
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
from scipy import ndimage

import made_neck as neck
import petseg
from made_dicom import CT_GRID, PET_GRID, SOURCE, ball, ct_series, enhanced, save
from made_structures import dicom_errors, run, structure
from petseg import InputError, Volume, export_structures, read_structures
from petseg.base.anatomy import LUNG
from petseg.base.block import Block
from petseg.files.images import read_image, write_image

ROUND_THE_AIRWAY = ball(neck.GRID, 18, (4, 0, 50))


@pytest.fixture(scope="module")
def planning(tmp_path_factory):
    return save(ct_series(neck.GRID, neck.hounsfield()), tmp_path_factory.mktemp("neck"))


def ml(mask):
    return mask.sum() * neck.GRID.voxel_ml


def test_a_tumour_round_an_airway_becomes_three_nested_structures(planning, tmp_path, petseg_cli):
    write_image(Volume(ROUND_THE_AIRWAY, neck.GRID), tmp_path / "mask.nrrd")
    request = "export", tmp_path / "mask.nrrd", "--reference", planning, "--rtstruct", tmp_path / "rs.dcm"
    air = f"{ml(ROUND_THE_AIRWAY & neck.TRACHEA):.3g} ml"
    untrimmed = petseg_cli(*request).out
    assert f"{air} is air and 0 ml is outside" in untrimmed and "--trim air" in untrimmed
    done = petseg_cli(*request, "--trim", "air", "--margin", 5, "--margin", 10, "--overwrite")
    assert f"removed {air} of air" in done.out and "Note" not in done.out
    masks = {name: mask.voxels > 0 for name, mask in read_structures(tmp_path / "rs.dcm", planning).items()}
    assert list(masks) == ["GTV", "CTV", "PTV"]
    assert np.array_equal(masks["GTV"], ROUND_THE_AIRWAY & ~neck.TRACHEA)
    assert (masks["GTV"] <= masks["CTV"]).all() and (masks["CTV"] <= masks["PTV"]).all()
    assert not (masks["CTV"] & neck.TRACHEA).any() and masks["PTV"][ROUND_THE_AIRWAY].all()
    assert [neck.X[mask].max() - neck.X[masks["GTV"]].max() for mask in masks.values()] == pytest.approx(
        [0, 5, 15], abs=1.1
    )
    assert dicom_errors(tmp_path / "rs.dcm") == set()
    fixed = "--fixed", tmp_path / "mask.nrrd", "--output-prefix", tmp_path / "theirs"
    run("plastimatch", "convert", "--input", tmp_path / "rs.dcm", *fixed)
    assert all(np.array_equal(read_image(tmp_path / f"theirs/{name}.mha").voxels, masks[name]) for name in masks)


@pytest.mark.parametrize("lung_hu", [-700, -860, -930])
@pytest.mark.parametrize("place", [(55, 0, -50), (-55, 0, 0), (80, 0, -50)], ids=["middle", "apex", "wall"])
@pytest.mark.parametrize("is_cropped", [False, True])
def test_a_lung_tumour_is_never_trimmed_for_being_in_lung(tmp_path, lung_hu, place, is_cropped):
    ct = Volume(neck.hounsfield(lung_hu, ball(neck.GRID, 8, place)), neck.GRID, source=SOURCE)
    if is_cropped and lung_hu > -900:  # The edge of the image cuts through both lungs.
        ct = ct.crop((slice(0, 60), slice(32, 90), slice(0, 120)))
    tumour = structure(ball(neck.GRID, 12, place), neck.GRID)
    report = export_structures(tumour, ct, trim=["air", "body"], margin_mm=5, nrrd=tmp_path / "m.nrrd")
    assert [each.trimmed_ml for each in report.structures] == [{"body": 0, "air": 0}] * 2


def test_the_airway_between_the_lungs_is_air_on_a_ct_stored_any_way(tmp_path):
    tumour, ct = ball(neck.GRID, 14, (0, 0, -8)), Volume(neck.hounsfield(), neck.GRID, source=SOURCE)
    turned = Volume(ct.voxels.T[::-1], petseg.Grid(ct.grid.shape[::-1], _turned(ct.grid)), source=SOURCE)
    for each in (ct, turned):
        report = export_structures(structure(tumour, neck.GRID), each, nrrd=tmp_path / "m.nrrd", overwrite=True)
        assert report.structures[0].air_ml == pytest.approx(ml(tumour & neck.TRACHEA))


def _turned(grid):
    matrix = grid.ijk_to_lps[:, [2, 1, 0, 3]] * (1, 1, -1, 1)
    matrix[:3, 3] = grid.lps_of((0, 0, grid.shape[2] - 1))
    return matrix


def test_bone_goes_with_its_marrow_and_a_ptv_loses_only_what_is_outside_the_body(planning, tmp_path):
    tumour = ball(neck.GRID, 22, (8, 48, 50))
    files = {"rtstruct": tmp_path / "rs.dcm"}
    report = export_structures(
        structure(tumour, neck.GRID), planning, trim=["bone", "body"], margin_mm=12, margin_type="PTV", **files
    )
    gtv, ptv = (mask.voxels > 0 for mask in read_structures(tmp_path / "rs.dcm", planning).values())
    assert np.array_equal(gtv, tumour & neck.BODY & ~neck.SPINE)
    assert report.structures[0].trimmed_ml == pytest.approx(
        {"body": ml(tumour & ~neck.BODY), "bone": ml(tumour & neck.SPINE)}
    )
    assert (ptv & neck.SPINE).any() and not (ptv & ~neck.BODY).any()


def test_trimming_needs_a_ct_and_leaves_something(planning, tmp_path):
    pet = Volume(np.ones(neck.GRID.shape), neck.GRID, source=SOURCE)
    for reference, mask, cause in (
        (pet, ROUND_THE_AIRWAY, "needs a CT"),
        (planning, ball(neck.GRID, 5, (0, 0, 50)), "All of"),
    ):
        with pytest.raises(InputError, match=cause):
            export_structures(structure(mask, neck.GRID), reference, trim="air", nrrd=tmp_path / "m.nrrd")


def test_nodes_are_joined_and_each_structure_is_followed_by_its_margins(ct, tmp_path):
    balls = [ball(CT_GRID, 4, (x, 0, 0)) for x in (-12, 0, 12, 0)]
    masks = [structure(mask, name=f"Lesion {number}") for number, mask in enumerate(balls[:3], 1)]
    masks.append(structure(balls[3], name="Brainstem").retyped("ORGAN"))
    report = export_structures(masks, ct, join=["2, lesion 3"], margin_mm=[2, 3], rtstruct=tmp_path / "rs.dcm")
    found = read_structures(tmp_path / "rs.dcm", ct)
    assert list(found) == [
        "GTV1",
        "CTV1",
        "PTV1",
        "GTVn",
        "CTVn",
        "PTVn",
        "Brainstem",
        "Brainstem_PRV02",
        "Brainstem_PRV05",
    ]
    assert np.array_equal(found["GTVn"].voxels, balls[1] | balls[2]) and report.structures[-1].roi_type == "AVOIDANCE"
    for join, cause in (
        (["all"], "different types"),
        (["1,9"], "no structure '9'"),
        (["1,2", "2,3"], "only one"),
        (["1"], "two"),
    ):
        with pytest.raises(InputError, match=cause):
            export_structures(masks, ct, join=join, rtstruct=tmp_path / "no.dcm")


def test_dcmqi_reads_the_measurement_report_back_with_the_same_figures(ct, tmp_path, petseg_cli):
    values = np.where(ball(PET_GRID, 12), 8 + PET_GRID.coordinate((0.1, 0, 0)), 1).astype(np.float32)
    pet = Volume(values, PET_GRID, "SUVbw", SOURCE)
    findings = petseg.segment_scan(
        pet, [petseg.LesionRequest(petseg.Box((0, 0, 0), (44,) * 3), petseg.Settings("t42"))]
    )
    petseg.save_findings(pet, findings, tmp_path / "result")
    out = tmp_path / "out"
    done = petseg_cli(
        "export",
        tmp_path / "result",
        "--reference",
        ct,
        "--margin",
        3,
        "--seg",
        out / "seg.dcm",
        "--sr",
        out / "sr.dcm",
    )
    assert "only the volume of CTV1" in done.out
    assert dicom_errors(out / "sr.dcm") == dicom_errors(out / "seg.dcm") == set()
    assert run("tid1500reader", "--inputDICOM", out / "sr.dcm", "--outputMetadata", tmp_path / "sr.json")[0] == 0
    gtv, ctv = json.loads((tmp_path / "sr.json").read_text())["Measurements"]
    uptake, seg = findings.lesions[0].uptake, pydicom.dcmread(out / "seg.dcm")
    expected = [uptake.volume_ml, uptake.max, uptake.peak, uptake.mean, uptake.mtv_ml, uptake.tlg]
    assert [float(each["value"]) for each in gtv["measurementItems"]] == pytest.approx(expected, rel=1e-6)
    assert (gtv["TrackingIdentifier"], gtv["segmentationSOPInstanceUID"], ctv["ReferencedSegment"]) == (
        "GTV1",
        seg.SOPInstanceUID,
        2,
    )
    [volume] = ctv["measurementItems"]
    assert float(volume["value"]) == pytest.approx(
        read_structures(out / "seg.dcm", ct)["CTV1"].voxels.sum() * CT_GRID.voxel_ml
    )


@pytest.mark.parametrize("kind", ["enhanced", "uneven"])
def test_air_is_found_on_other_kinds_of_ct(tmp_path, kind):
    slices = ct_series(neck.GRID, neck.hounsfield())
    save(enhanced(slices) if kind == "enhanced" else slices[:20:2] + slices[20:], tmp_path / "ct")
    report = export_structures(structure(ROUND_THE_AIRWAY, neck.GRID), tmp_path / "ct", nrrd=tmp_path / "m.nrrd")
    assert report.structures[0].air_ml == pytest.approx(ml(ROUND_THE_AIRWAY & neck.TRACHEA))


def test_only_the_slices_that_decide_a_figure_are_read(tmp_path):
    slices, tumour = ct_series(neck.GRID, neck.hounsfield()), ball(neck.GRID, 9, (40, 0, 60))
    for each, cut in zip(slices, tumour, strict=True):
        if not cut.any():
            each.PixelData = each.PixelData[:100]
    masks = [structure(tumour, neck.GRID), structure(neck.BODY, neck.GRID).retyped("EXTERNAL")]
    masks.append(replace(structure(neck.LUNGS, neck.GRID).retyped("ORGAN"), anatomy=LUNG))
    report = export_structures(masks, save(slices, tmp_path / "ct"), nrrd=tmp_path / "m.seg.nrrd")
    assert [each.air_ml for each in report.structures] == [0, None, None]


@pytest.mark.parametrize("apart_mm", [4, 16])
def test_highdicom_reads_a_seg_whose_frames_do_not_fill_whole_bytes(tmp_path, apart_mm):
    grid = petseg.Grid.axial((14, 19, 21), 2.0)
    slices, masks = ct_series(grid, np.zeros(grid.shape)), [ball(grid, 7, (x, 1, 2)) for x in (-8, apart_mm - 8)]
    export_structures([structure(each, grid) for each in masks], save(slices, tmp_path / "ct"), seg=tmp_path / "s.dcm")
    seg = hd.seg.segread(tmp_path / "s.dcm")
    uids = [each.SOPInstanceUID for each in slices]
    found = seg.get_pixels_by_source_instance(uids, assert_missing_frames_are_empty=True)
    assert np.array_equal(found, np.stack(masks, -1)) and dicom_errors(tmp_path / "s.dcm") == set()
    assert seg.SegmentsOverlap == ("YES" if apart_mm < 14 else "NO")


def test_a_ct_whose_pixels_cannot_be_read_takes_contours_but_no_trimming(tmp_path):
    slices = ct_series()
    slices[12].PixelData = slices[12].PixelData[:100]
    request = structure(ball(CT_GRID, 9)), save(slices, tmp_path / "ct")
    assert [flag.code for flag in export_structures(*request, rtstruct=tmp_path / "a.dcm").flags] == ["air_unknown"]
    with pytest.raises(InputError, match="cut short"):
        export_structures(*request, trim="air", rtstruct=tmp_path / "b.dcm")


def test_a_real_trachea_is_trimmed_where_its_wall_is_thin_and_the_lung_beside_it_is_not(shared, tmp_path):
    folder = shared / "data" / "dicom" / "breast-planning" / "ct"
    ct = petseg.read_volume(folder, prefer="ct")
    balls = {"Trachea": (70, 212, 253), "Lung": (70, 245, 190)}
    masks = {name: ball(ct.grid, 13, ct.grid.lps_of(index)) for name, index in balls.items()}
    structures = [
        petseg.Structure(name, Block.of(mask, ct.grid), "GTV", source=ct.source) for name, mask in masks.items()
    ]
    export_structures(structures, folder, trim="air", rtstruct=tmp_path / "rs.dcm")
    trachea, lung = (each.voxels > 0 for each in read_structures(tmp_path / "rs.dcm", folder).values())
    for k in range(67, 74):
        pockets, _ = ndimage.label(ct.voxels[k] < -800)
        assert not trachea[k][pockets == pockets[212, 253]].any()
    assert np.array_equal(lung, masks["Lung"])
