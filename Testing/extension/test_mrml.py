import numpy as np
import pytest
import slicer
import vtk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from petseg.base import units
from petseg.base.block import Block
from petseg.base.box import Box, flip_ras_lps
from petseg.base.errors import InputError
from petseg.base.grid import Grid
from petseg.base.volume import Volume
from PETSegLib.logic.state import ModuleState
from PETSegLib.mrml import markups, segments, volumes
from PETSegLib.mrml.tables import write_table

seeds = given(st.integers(0, 10**6))
sharing_the_scene = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)


def rigid(rng):
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([Rotation.random(rng=rng).as_matrix(), rng.uniform(-50, 50, 3)])
    return matrix


def put_under(node, matrix):
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    node.SetAndObserveTransformNodeID(transform.GetID())


def oblique_volume(rng):
    grid = Grid.axial((9, 12, 14), (3, 2, rng.choice([-2.5, 2.5]))).transformed(rigid(rng))
    return Volume(rng.random(grid.shape, np.float32), grid, units.SUV_BW)


@sharing_the_scene
@seeds
def test_a_volume_comes_back_with_its_grid_and_unit_whatever_its_transform(seed):
    rng = np.random.default_rng(seed)
    volume = oblique_volume(rng)
    node = volumes.add_volume(volume, "PET")
    put_under(node, rigid(rng))
    back = volumes.volume_of(node)
    assert np.array_equal(back.voxels, volume.voxels) and back.grid.matches(volume.grid) and back.unit == units.SUV_BW
    assert np.allclose(flip_ras_lps(node.GetOrigin()), volume.grid.origin_lps)


@sharing_the_scene
@seeds
def test_a_box_holds_the_voxels_that_slicer_says_it_holds(scene, seed):
    rng = np.random.default_rng(seed)
    node = volumes.add_volume(oblique_volume(rng), "PET")
    put_under(node, rigid(rng))
    grid = volumes.grid_of(node)
    box = Box((0, 0, 0), (11, 17, 23)).transformed(rigid(rng))
    box = Box(grid.lps_of((4.1, 6.2, 7.3)), box.size_mm, box.axes)
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    markups.set_box(roi, box, node)
    roi.HardenTransform()

    to_world = slicer.util.arrayFromTransformMatrix(node.GetParentTransformNode())
    points = flip_ras_lps(grid.lps_of(list(np.ndindex(grid.shape)))) @ to_world[:3, :3].T + to_world[:3, 3]
    inside = np.reshape([roi.IsPointInROIWorld(point) for point in points.tolist()], grid.shape)
    assert inside.sum() > 100
    assert (markups.box_of(roi, node).mask(grid) != inside).sum() <= 1  # A centre may lie on a face.
    assert np.allclose(markups.box_of(roi, node).corners(), box.corners(), atol=1e-4)


def test_a_scaling_transform_counts_once(scene):
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    markups.set_box(roi, Box((1, 2, 3), (10, 20, 30)), None)
    put_under(roi, np.diag([2.0, 2, 2, 1]))
    assert markups.box_of(roi, None) == Box((2, 4, 6), (20, 40, 60))


def test_a_non_linear_transform_is_refused(scene):
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode", "Box")
    markups.set_box(roi, Box((0, 0, 0), (9, 9, 9)), None)
    warp = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    warp.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    roi.SetAndObserveTransformNodeID(warp.GetID())
    with pytest.raises(InputError, match="Box is under a non-linear transform"):
        markups.box_of(roi, None)


@sharing_the_scene
@seeds
def test_overlapping_segments_come_back_exactly_and_add_no_node(scene, seed):
    rng = np.random.default_rng(seed)
    volume = oblique_volume(rng)
    node = volumes.add_volume(volume, "PET")
    put_under(node, rigid(rng))
    segmentation = segments.add_segmentation("Masks", node)
    masks = {segments.add_segment(segmentation, "Mask", (1, 0, 0)): volume.voxels > level for level in (0.5, 0.99, 2)}
    nodes = scene.GetNumberOfNodes()
    for segment_id, mask in masks.items():
        segments.write_segment(segmentation, segment_id, Block.of(~mask, volume.grid), node)
        segments.write_segment(segmentation, segment_id, Block.of(mask, volume.grid), node)
    for segment_id, mask in masks.items():
        assert np.array_equal(segments.read_segment(segmentation, segment_id, node).full(), mask)
    assert scene.GetNumberOfNodes() == nodes
    first = next(iter(masks))
    assert np.array_equal(slicer.util.arrayFromSegmentBinaryLabelmap(segmentation, first, node), masks[first])


def test_a_segment_drawn_on_a_finer_grid_keeps_its_volume():
    coarse, fine = Grid.axial((20, 20, 20), 4), Grid.axial((60, 60, 60), 1)
    pet, ct = (volumes.add_volume(Volume(np.zeros(grid.shape, np.int16), grid), "Scan") for grid in (coarse, fine))
    segmentation = segments.add_segmentation("Masks", ct)
    ball = Block.of(np.linalg.norm(np.indices(fine.shape) - 27, axis=0) < 18, fine)
    segment_id = segments.add_segment(segmentation, "Ball", (1, 0, 0))
    segments.write_segment(segmentation, segment_id, ball, ct)
    on_pet = segments.read_segment(segmentation, segment_id, pet)
    assert on_pet.volume_ml == pytest.approx(ball.volume_ml, rel=0.03)
    assert np.allclose(on_pet.points_lps().mean(axis=0), ball.points_lps().mean(axis=0), atol=0.5)


def test_a_table_has_its_columns_and_units(scene):
    table = scene.AddNewNodeByClass("vtkMRMLTableNode")
    write_table(table, {"Old": [1]}, {})
    write_table(table, {"Time": [0, 5], "Blood": [1.5, 2.5]}, {"Time": "s"})
    assert table.GetNumberOfColumns() == 2 and table.GetColumnUnitLabel("Time") == "s"
    assert slicer.util.arrayFromTableColumn(table, "Blood").tolist() == [1.5, 2.5]


def test_state_is_saved_loaded_and_closed_with_the_scene(scene, tmp_path):
    state, value = ModuleState("Example"), {"name": 'a "b"; <c> & d:e é', "sizes": [1, 2.5]}
    state.set("value", value)
    state.set_reference("input", volumes.add_volume(oblique_volume(np.random.default_rng(0)), "PET"))
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(0)
    assert state.get("value") is None and state.reference("input") is None
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    assert state.get("value") == value and state.reference("input").GetName() == "PET"

    state.node.SetParameter("format_version", "2")
    with pytest.raises(InputError, match="later PETSeg"):
        state.get("value")
