from dataclasses import replace

import pytest
import slicer.util

import petseg
from extension.lesion_steps import APART, LEFT, open_on, paint, reload_scene
from made_dicom import ball
from made_structures import structure
from petseg.base.block import Block
from petseg.workflows.contours.reading import read_contours
from PETSegLib.logic.export import ExportLogic
from PETSegLib.logic.lesion import results
from PETSegLib.mrml import segments

MASKS = {"GTVp": ball(APART.grid, 12, LEFT.center), "CTV": ball(APART.grid, 20, LEFT.center)}
SECTION = "Measure your own contours"


@pytest.fixture
def path(tmp_path):
    masks = [replace(structure(mask, APART.grid, name), algorithm="MANUAL") for name, mask in MASKS.items()]
    petseg.export_structures(masks, roi_types=["GTV", "CTV"], nrrd=tmp_path / "own.seg.nrrd")
    return tmp_path / "own.seg.nrrd"


@pytest.mark.parametrize("way", ["file", "scene"])
def test_the_panel_measures_what_python_does_and_a_saved_scene_keeps_it(path, tmp_path, way):
    user, expected = open_on(APART), petseg.measure_contours(APART, path)
    if way == "file":
        user.section(SECTION).click("From a file…", path)
    else:
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        storage = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
        storage.SetFileName(str(path))
        assert storage.ReadData(node)
        user.section(SECTION).set("From the scene", node)
    reload_scene(user, tmp_path / "scene.mrb")
    results.save_result(user.logic.read, tmp_path / "result")
    for findings in (user.logic.read.findings(), petseg.load_findings(tmp_path / "result")):
        assert [each.uptake for each in findings.lesions] == [each.uptake for each in expected.lesions]
        assert findings.totals.mtv_ml == pytest.approx(MASKS["GTVp"].sum() * APART.grid.voxel_ml)
    user.section(SECTION).click("From a file…", path)
    assert "already" in user.text() and len(user.logic.read.lesions.ids) == 2


def test_a_stroke_after_edit_takes_nothing_from_an_overlapping_structure(path, scene):
    user = open_on(APART)
    user.section(SECTION).click("From a file…", path)
    user.section("Lesions").click_row(0)
    user.click("Edit")
    pet, lesions, editor = user.logic.pet, user.logic.read.lesions, slicer.vtkSlicerSegmentEditorLogic()
    editor.SetMRMLScene(scene)
    editor.SetSegmentEditorNode(scene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode"))
    stroke = ball(APART.grid, 16, LEFT.center)
    image = segments.image_of(Block.of(stroke, APART.grid), pet, lesions.segmentation)
    editor.ModifySegmentByLabelmap(lesions.segmentation, lesions.ids[0], image, editor.ModificationModeAdd, True, False)
    gtv, ctv = (segments.read_segment(lesions.segmentation, each, pet).full() for each in lesions.ids)
    assert (gtv == stroke).all() and (ctv == MASKS["CTV"]).all()


def test_the_panel_and_the_command_line_export_a_contour_alike(path, tmp_path):
    user = open_on(APART)
    user.section(SECTION).set("Only these", "ctv")
    user.section(SECTION).click("From a file…", path)
    findings = user.logic.read
    findings.lesions.keep([("", petseg.segment_lesion(APART, LEFT, "t42"))])
    paint(user, 1, MASKS["GTVp"])
    results.save_result(findings, tmp_path / "result")
    shown = ExportLogic(lambda: findings.lesions.segmentation, lambda: user.logic.pet, lambda: None).show()
    panel, command = (
        [(each.roi_type, each.method, each.algorithm, each.codes, each.figures) for each in structures]
        for structures in (shown.structures, read_contours(tmp_path / "result"))
    )
    assert panel == command and [row[0] for row in panel] == ["CTV", "GTV"] and "t42, edited by hand" in panel[1][1]
