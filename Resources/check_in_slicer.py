"""Works both PETSeg panels inside desktop Slicer, on generated scans, and prints a report.

`make test-slicer SLICER=/path/to/Slicer` runs it. Or, with the scene empty, type this in Slicer's Python console:

    import runpy; runpy.run_path(r"<this file>")["main"]()

It uses a temporary DICOM database and folder, downloads nothing, and leaves the scene empty.
"""

import importlib
import importlib.util
import platform
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import slicer.util
import vtk
from DICOMLib import DICOMUtils

import petseg
from petseg.base.box import flip_ras_lps
from petseg.files.frame_times import write_sidecar
from petseg.files.images import write_image
from petseg.phantoms.dicom import ct_slices, pet_slices, write_slices
from petseg.phantoms.dynamic import water_study
from petseg.phantoms.whole_body import whole_body_ct, whole_body_pair
from PETSegLib.logic.lesion.results import save_report
from PETSegLib.logic.scans import add_scan
from PETSegLib.mrml import segments
from PETSegLib.mrml.views import aim_segment_editor
from PETSegLib.panels.dialogs import open_segment_editor

LESION, HEART = "PETLesionSegmentation", "PETHeartExtraction"
LIBRARIES = ("numpy", "scipy", "SimpleITK", "pydicom", "highdicom", "PIL", "vtk")
USER_DATA = ("Volume", "Segmentation", "Markups", "Model", "Transform", "Sequence", "Table", "Text")


def descendants(widget: Any, kind: str) -> Iterator[Any]:
    for child in widget.children():
        if child.inherits(kind):
            yield child
        yield from descendants(child, kind)


def settle() -> None:
    for _ in range(5):
        slicer.app.processEvents()


def use_mouse(*points_lps: Any, ctrl: bool = False) -> None:
    """Click at one point in the axial view, or drag from one to another."""
    view, events = slicer.app.layoutManager().sliceWidget("Red").sliceView(), vtk.vtkCommand
    points = flip_ras_lps(points_lps)
    view.mrmlSliceNode().JumpSliceByCentering(*points.mean(axis=0))
    to_pixels = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetXYToRAS()))
    for event, at in (
        (events.LeftButtonPressEvent, 0),
        (events.MouseMoveEvent, -1),
        (events.LeftButtonReleaseEvent, -1),
    ):
        view.interactor().SetEventInformation(*(round(each) for each in (to_pixels @ (*points[at], 1))[:2]), ctrl)
        view.interactor().InvokeEvent(event)
    settle()


class Hands:
    """Presses a module's controls, which it finds by their words, with every section open."""

    def __init__(self, module: str) -> None:
        slicer.util.selectModule(module)
        self.root = slicer.util.getModule(module).widgetRepresentation()
        self.tabs = next(descendants(self.root, "QTabWidget"))
        self.logic = slicer.util.getModuleWidget(module).logic
        for section in descendants(self.tabs, "ctkCollapsibleButton"):
            section.collapsed = False
        settle()

    def text(self) -> str:
        return "\n".join(label.text for label in descendants(self.root, "QLabel") if label.isVisibleTo(self.root))

    def expect(self, words: str) -> None:
        assert words in self.text(), f"The panel does not say {words!r}. It says:\n{self.text()}"

    def field(self, label: str) -> Any:
        return self.reach(next(each.buddy() for each in descendants(self.root, "QLabel") if each.text == f"{label}:"))

    def reach(self, widget: Any) -> Any:
        for page in range(self.tabs.count):
            if self.tabs.widget(page).isAncestorOf(widget):
                self.tabs.currentIndex = page
        settle()
        return widget

    def press(self, text: str) -> None:
        """Press a button, on the page in front if that has one with these words."""
        buttons = [each for each in descendants(self.tabs, "QPushButton") if each.text.split(" (")[0] == text]
        assert buttons, f"The panel has no button {text}."
        button = self.reach(max(buttons, key=lambda each: each.isVisibleTo(self.root)))
        assert button.enabled, f"{text} is disabled. The panel says:\n{self.text()}"
        button.click()
        settle()

    def turn_to(self, title: str) -> None:
        self.tabs.currentIndex = [self.tabs.tabText(page) for page in range(self.tabs.count)].index(title)
        settle()

    def choose(self, label: str, choice: Any) -> None:
        """Pick a text in a drop-down list, or a node in a selector."""
        combo = self.field(label)
        if isinstance(choice, str):
            combo.currentIndex = combo.findText(choice)
        else:
            combo.setCurrentNode(choice)
            combo = next(descendants(combo, "QComboBox"))
        combo.activated(combo.currentIndex)
        settle()

    def export(self, folder: Path) -> None:
        self.field("Folder").currentPath = str(folder)
        self.press("Export")
        self.expect("Exported and read back")


def self_test(module: str) -> None:
    slicer.util.selectModule(module)
    slicer.selfTests[module]()


def load_dicom(slices: list, folder: Path) -> Any:
    write_slices(slices, folder)
    DICOMUtils.importDicom(str(folder))
    return slicer.mrmlScene.GetNodeByID(DICOMUtils.loadSeriesByUID([str(slices[0].SeriesInstanceUID)])[0])


def painted_ml(pet: Any, point_lps: Any) -> float:
    """Click with the effect in a segmentation of its own, and return the segment's volume."""
    node = segments.add_segmentation("Painted", pet)
    segment_id = segments.add_segment(node, "Tumour", (1, 0, 0))
    open_segment_editor(lambda: aim_segment_editor(node, segment_id, pet))
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setActiveEffectByName("PET lesion")
    settle()
    use_mouse(point_lps)
    volume_ml = segments.read_segment(node, segment_id, pet).volume_ml
    editor.setActiveEffect(None)
    return volume_ml


def lesion_job(folder: Path) -> Iterator[str]:
    """Yield the name of each step before it is taken."""
    yield "Lesion self-test"
    self_test(LESION)

    yield "Load PET and CT from DICOM, in SUV"
    before, after = whole_body_pair()
    pet = load_dicom(pet_slices(before.volume), folder / "pet")
    ct = load_dicom(ct_slices(whole_body_ct(before.volume.source)), folder / "ct")
    hands = Hands(LESION)
    hands.choose("PET", pet)
    hands.choose("CT", ct)
    baseline, scan = hands.logic.pet, hands.logic.read.scan
    assert scan.unit == "SUVbw" and np.isclose(scan.voxels.max(), before.volume.voxels.max(), rtol=0.01), hands.text()

    yield "Draw a box, change a parameter, accept"
    center, reach = np.array(before.boxes[0].center), np.array((40, 40, 0))
    hands.turn_to("Contour")
    use_mouse(center - reach, center + reach)
    hands.field("Fuzzy levels").value = 3
    assert hands.logic.preview().request.settings.fuzzy_levels == 3
    hands.press("Restore defaults")
    hands.press("Compare methods")
    hands.press("Accept")
    true_ml = np.count_nonzero(before.truth == 1) * scan.grid.voxel_ml
    assert np.isclose(hands.logic.read.findings().lesions[0].volume_ml, true_ml, rtol=0.2), hands.text()

    yield "The MIP"
    [mip] = [each for each in slicer.app.allWidgets() if each.objectName == "MIP" and each.visible]
    assert mip.pixmap and mip.pixmap.width() == mip.width, "The MIP is not drawn."

    yield "One click, delete, undo, Segment Editor"
    use_mouse(before.boxes[3].center)
    for button in ("Accept", "Delete", "Undo", "Edit"):
        hands.press(button)
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    assert editor.GetSelectedSegmentID() == hands.logic.read.lesions.ids[1], "Segment Editor is on another lesion."
    hands = Hands(LESION)
    assert len(hands.logic.read.findings().lesions) == 2, hands.text()

    if hasattr(slicer.modules, "segmenteditor"):
        yield "The PET lesion effect in Segment Editor"
        true_ml = np.count_nonzero(before.truth == 2) * scan.grid.voxel_ml
        assert np.isclose(painted_ml(baseline, before.boxes[1].center), true_ml, rtol=0.3)
        hands = Hands(LESION)

    yield "Find lesions, liver region, report"
    hands.press("Find")
    hands.expect("Candidates found")
    for button in ("Next", "Discard", "Clear list", "Discard", "Place liver"):
        hands.press(button)
    use_mouse(before.liver_lps)
    save_report(hands.logic.read, folder / "report.html")

    yield "Export a structure set on the CT"
    hands.export(folder / "lesions")

    yield "Response"
    hands.choose("PET", add_scan(after.volume, "Follow-up"))
    hands.turn_to("Contour")
    use_mouse(after.boxes[0].center)
    hands.press("Accept")
    hands.press("Place liver")
    use_mouse(after.liver_lps)
    hands.choose("Baseline PET", baseline)
    hands.choose("New lesion", "No")
    hands.expect("Partial metabolic response")

    yield "Save, close and load the scene"
    assert slicer.mrmlScene.WriteToMRB(str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear(0)
    settle()
    assert hands.logic.pet is None
    assert slicer.mrmlScene.ReadFromMRB(str(folder / "scene.mrb"), True)
    settle()
    hands.expect("Partial metabolic response")


def heart_job(folder: Path) -> Iterator[str]:
    yield "Heart self-test"
    self_test(HEART)

    yield "Find the heart"
    study, hands = water_study(), Hands(HEART)
    hands.choose("Transmission or CT", add_scan(study.thorax.image, "Transmission"))
    hands.press("Apply")
    hands.expect("Heart: ")

    if importlib.util.find_spec("sklearn") is None:
        print("not run  Curves from a dynamic scan, which need scikit-learn")
        return
    yield "Curves from a dynamic scan"
    write_image(study.frames, folder / "water.nii")
    write_sidecar(folder / "water.nii", study.frames)
    hands.field("Or a file").currentPath = str(folder / "water.nii")
    hands.press("Separate")
    assert slicer.util.getNodesByClass("vtkMRMLPlotChartNode"), hands.text()


def run(job: Callable[[Path], Iterator[str]], folder: Path) -> bool:
    """Print a line for each step, up to the first that fails."""
    swallowed: list[BaseException] = []  # Slicer only prints an exception in a slot.
    earlier_hook, sys.excepthook = sys.excepthook, lambda _, error, __: swallowed.append(error)
    steps = job(folder)
    step = next(steps)
    try:
        while step:
            start, following = time.perf_counter(), next(steps, "")
            if swallowed:
                raise swallowed[0]
            print(f"passed   {step} ({time.perf_counter() - start:.1f} s)")
            step = following
    except Exception as error:
        print(f"FAILED   {step}\n{''.join(traceback.format_exception((*swallowed, error)[0]))}")
    finally:
        slicer.mrmlScene.Clear(0)
        sys.excepthook = earlier_hook
    return not step


def main() -> bool:
    """Tell whether every step passed."""
    nodes = (node for kind in USER_DATA for node in slicer.util.getNodesByClass(f"vtkMRML{kind}Node"))
    if any(not node.GetHideFromEditors() for node in nodes):
        raise RuntimeError("This check clears the scene. Save your work and close the scene first.")
    print(f"PETSeg {petseg.__version__}, Slicer {slicer.app.applicationVersion}, {platform.platform()}")
    print(", ".join(f"{name} {importlib.import_module(name).__version__}" for name in LIBRARIES))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, DICOMUtils.TemporaryDICOMDatabase():
        passed = [run(job, Path(folder)) for job in (lesion_job, heart_job)]
    print("All steps passed." if all(passed) else "A step failed. Please report this text, with Slicer's error log.")
    return all(passed)


if __name__ == "__main__":
    slicer.util.exit(slicer.util.EXIT_SUCCESS if main() else slicer.util.EXIT_FAILURE)
