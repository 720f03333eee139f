import json

import qt
import slicer
import vtk

from standin import application

STRICTER_THAN_PYTHONQT = {"bad signal": "LookupError", "bad type": "LookupError"}


def outcome(setup, case):
    names = {}
    try:
        exec("\n".join([*setup, *case["run"]]), names)
        return repr(eval(case["then"], names))
    except Exception as error:
        return type(error).__name__


def test_the_proxy_does_what_real_pythonqt_was_recorded_to_do(shared):
    recorded = json.loads((shared / "pythonqt.json").read_text())
    cases = [case for case in recorded["cases"] if case["name"] != "variant strenum"]  # Panels store plain strings.
    expected = {case["name"]: case["gives"] for case in cases} | STRICTER_THAN_PYTHONQT
    assert {case["name"]: outcome(recorded["setup"], case) for case in cases} == expected
    application.errors.clear()


def test_errors_that_slicer_would_only_print_are_recorded(scene):
    button = qt.QPushButton()
    button.connect("clicked()", lambda: 1 / 0)
    button.click()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: [][0])
    node.Modified()
    slicer.vtkMRMLMarkupsROINode().GetAxis(7, [0, 0, 0])

    in_slot, in_observer, in_vtk = application.errors
    assert "ZeroDivisionError" in in_slot and "IndexError" in in_observer and "Invalid axisIndex" in in_vtk
    application.errors.clear()


def test_members_that_pythonqt_cannot_reach_are_missing():
    assert not hasattr(slicer.qMRMLNodeComboBox(), "setNodeTypes")
    assert not hasattr(qt.QLabel(), "findChildren")
    assert not qt.QVBoxLayout()
