import numpy as np
import slicer
import vtk

from petseg.files.markups import read_markups


def test_a_turned_box_that_slicer_saved_is_read_where_slicer_has_it(scene, tmp_path):
    roi, turn = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode"), vtk.vtkTransform()
    roi.SetCenter(10, -20, 30)
    roi.SetSize(20, 40, 60)
    turn.RotateWXYZ(35, 1, 2, 3)
    roi.ApplyTransform(turn)
    storage = slicer.vtkMRMLMarkupsROIJsonStorageNode()
    scene.AddNode(storage)
    storage.SetFileName(str(tmp_path / "R.mrk.json"))
    assert storage.WriteData(roi)

    ((_, box),) = read_markups(tmp_path / "R.mrk.json")
    points = np.random.default_rng(0).uniform(-35, 35, (400, 3)) + np.array(roi.GetCenterWorld())
    inside = [bool(roi.IsPointInROIWorld(point)) for point in points]
    assert sum(inside) > 30
    assert [box.contains(point * (-1, -1, 1)) for point in points] == inside
