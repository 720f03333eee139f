import csv

import numpy as np
import pytest
import slicer.util

import made_dicom as made
import petseg
from extension.heart_steps import add_sequence
from extension.lesion_steps import APART, LEFT, MODULE, RIGHT, open_on, paint, reload_scene
from made_structures import structure
from petseg.base.volume import Frames
from petseg.files.images import write_image
from PETSegLib.logic.region_curves import LesionCurves
from PETSegLib.mrml.transforms import harden
from standin.user import open_module

MASKS = {"GTVp": made.ball(APART.grid, 12, LEFT.center), "Aorta": made.ball(APART.grid, 9, RIGHT.center)}
SCALES = np.array([1, 3, 2], np.float32)
FRAMES = Frames(SCALES[:, None, None, None] * APART.voxels, APART.grid, "Bq/ml")
CURVES, REGIONS = "Region curves", "Add your own regions"


@pytest.fixture
def files(tmp_path):
    masks = [structure(mask, APART.grid, name) for name, mask in MASKS.items()]
    petseg.export_structures(masks, nrrd=tmp_path / "own.seg.nrrd")
    write_image(FRAMES, tmp_path / "dynamic.nii.gz")
    return tmp_path / "dynamic.nii.gz", tmp_path / "own.seg.nrrd"


def opened(scan, regions):
    user = open_module(MODULE)
    user.section(CURVES).click("Open scan…", scan)
    user.section(REGIONS).click("From a file…", regions)
    return user


def plotted(user):
    [view] = slicer.util.getNodesByClass("vtkMRMLPlotViewNode")
    chart = slicer.mrmlScene.GetNodeByID(view.GetPlotChartNodeID())
    series = map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes()))
    return {
        each.GetName(): [
            slicer.util.arrayFromTableColumn(each.GetTableNode(), name).tolist()
            for name in (each.GetXColumnName(), each.GetYColumnName())
        ]
        for each in series
    }


def expected(times):
    return {name: [times, pytest.approx(APART.voxels[mask].mean() * SCALES, rel=1e-5)] for name, mask in MASKS.items()}


def test_the_panel_plots_and_saves_what_the_command_line_writes(files, tmp_path, petseg_cli):
    user = opened(*files)
    section = user.section(CURVES)
    section.click("Plot curves")
    assert plotted(user) == expected([1, 2, 3]) and "no frame times" in section.text()
    section.set("Frame durations", "2x10, 30")
    section.click("Save curves…", tmp_path / "panel")
    assert plotted(user) == expected([5, 15, 35])
    petseg_cli("measure", files[0], "--mask", files[1], "--durations", "2x10,30", "--out", tmp_path / "command")
    for name in LesionCurves.FILES:
        assert (tmp_path / "panel" / name).read_bytes() == (tmp_path / "command" / name).read_bytes()
    reload_scene(user, tmp_path / "scene.mrb")
    assert len(user.section(CURVES).rows()) == 3 and plotted(user) == expected([5, 15, 35])
    paint(user, 0, made.ball(APART.grid, 6, LEFT.center))
    assert not user.section(CURVES).rows() and not slicer.util.getNodesByClass("vtkMRMLPlotChartNode")


def test_a_sequences_volume_gives_curves_in_the_users_own_layout(files):
    user, (_sequence, proxy) = open_module(MODULE), add_sequence(map(FRAMES.frame, range(3)))
    user.set("PET", proxy)
    user.set("Reading layout", False)
    before = slicer.app.layoutManager().layout
    user.section(REGIONS).click("From a file…", files[1])
    user.section(CURVES).click("Plot curves")
    assert plotted(user) == expected([1, 2, 3])
    user.section("Lesions")
    assert slicer.app.layoutManager().layout == before


def test_a_dicom_series_is_opened_by_one_file_and_brings_its_times(tmp_path):
    times = [{"AcquisitionTime": time, "ActualFrameDuration": 60_000} for time in ("110000", "110100")]
    scan, mask = made.save(made.repeated(made.dynamic, times), tmp_path / "pet"), made.ball(made.PET_GRID, 9)
    write_image(petseg.Volume(mask, made.PET_GRID), tmp_path / "mask.nrrd")
    opened(next(scan.iterdir()), tmp_path / "mask.nrrd").section(CURVES).click("Save curves…", tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out" / "curves.csv").read_text().splitlines()))
    assert [(float(row["frame_start_s"]), row["unit"]) for row in rows] == [(0, "Bq/ml"), (60, "Bq/ml")]
    assert [float(row["mask"]) for row in rows] == pytest.approx(made.ACTIVITY[mask].mean() * np.array([1, 2]), 1e-3)


def test_a_pet_that_is_no_frame_of_a_dynamic_scan_is_refused(files, tmp_path):
    user = opened(*files)
    harden(user.logic.pet, np.eye(4) + 6 * np.eye(4, k=3))
    user.section(CURVES).click("Plot curves")
    assert "moved or cropped" in user.text()
    write_image(APART, tmp_path / "static.nrrd")
    user.section(CURVES).click("Open scan…", tmp_path / "static.nrrd")
    assert "only one frame" in user.text()
    user = open_on(APART)
    user.section(REGIONS).click("From a file…", files[1])
    user.section(CURVES).click("Plot curves")
    assert "open a dynamic scan" in user.text()
