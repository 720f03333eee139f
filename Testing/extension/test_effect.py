"""The PET lesion effect, on Slicer's own logic for Segment Editor."""

import numpy as np
import pytest
import slicer
from scipy import ndimage

import petseg
from extension.lesion_steps import APART, LEFT, RIGHT
from made_dicom import ball
from petseg.base.progress import no_progress
from petseg.lesion.regions import holds
from PETSegLib.logic.lesion.painting import Painter
from PETSegLib.logic.scans import add_scan
from PETSegLib.mrml import segments


class Effect:
    """What a scripted effect offers. As in the desktop, the editor's logic does the work."""

    ModificationModeAdd = slicer.vtkSlicerSegmentEditorLogic.ModificationModeAdd
    ModificationModeRemove = slicer.vtkSlicerSegmentEditorLogic.ModificationModeRemove

    def __init__(self, scene, source):
        self.segmentation = segments.add_segmentation("Plan", source)
        self._node = scene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
        self._logic = slicer.vtkSlicerSegmentEditorLogic()
        self._logic.SetMRMLScene(scene)
        self._logic.SetSegmentEditorNode(self._node)
        self._logic.SetSegmentationNode(self.segmentation)
        self._logic.SetSourceVolumeNode(source)
        self._logic.SetCurrentSegmentID(segments.add_segment(self.segmentation, "GTV", (1, 0, 0), "GTV"))

    def parameterSetNode(self):
        return self._node

    def saveStateForUndo(self):
        pass

    def defaultModifierLabelmap(self):
        self._logic.ResetModifierLabelmapToDefault()
        return self._logic.GetModifierLabelmap()

    def modifySelectedSegmentByLabelmap(self, image, mode):
        self._logic.ModifySegmentByLabelmap(self.segmentation, "GTV", image, mode, True, False)


def test_a_box_and_a_click_add_the_modules_contours_and_a_correction_spares_the_earlier(scene):
    pet = add_scan(APART, "PET")
    painter = Painter(effect := Effect(scene, pet))
    requests = petseg.LesionRequest(LEFT), petseg.LesionRequest(seed=RIGHT.center)
    for request in requests:
        painter.paint(None, request, no_progress)
    first, second = (petseg.segment_request(APART, request).mask for request in requests)
    assert np.array_equal(segments.read_segment(effect.segmentation, "GTV", pet).full(), first | second)
    painter.correct(no_progress, not_this=(rim := (35, 10, 21),))
    painted = segments.read_segment(effect.segmentation, "GTV", pet)
    assert not holds(painted, rim) and holds(painted, RIGHT.center) and (painted.full() >= first).all()


def test_not_this_on_the_rim_trims_a_tiny_boxed_lesion_and_on_its_peak_removes_it(scene):
    grid = petseg.Grid.axial((32, 32, 32), 4.0)
    uptake = 6 * ball(grid, 5, (2, 2, 2)) + np.random.default_rng(1).normal(1, 0.5, grid.shape)
    pet = add_scan(petseg.Volume(ndimage.gaussian_filter(uptake, 0.7).astype(np.float32), grid, "SUVbw"), "PET")
    painter = Painter(Effect(scene, pet))
    whole = painter.paint(None, petseg.LesionRequest(petseg.Box((4, 3, 0), (30, 30, 30))), no_progress)
    rim = (6, 2, 2)
    assert holds(whole.contour, rim)
    trimmed = painter.correct(no_progress, not_this=(rim,))
    assert trimmed.volume_ml == pytest.approx(whole.volume_ml - grid.voxel_ml) and not holds(trimmed.contour, rim)
    assert not painter.correct(no_progress, not_this=((2, 2, 2),)).found


def test_a_ct_is_refused_as_the_pet_and_its_segmentation_takes_a_lesion_of_the_pet(scene):
    fine = petseg.Grid.axial((72, 72, 96), 1.5)
    ct, pet = add_scan(petseg.Volume(np.zeros(fine.shape, np.int16), fine, "HU"), "CT"), add_scan(APART, "PET")
    painter = Painter(effect := Effect(scene, ct))
    with pytest.raises(petseg.InputError, match="is a CT"):
        painter.paint(None, petseg.LesionRequest(LEFT), no_progress)
    lesion = painter.paint(pet, petseg.LesionRequest(LEFT), no_progress)
    assert segments.read_segment(effect.segmentation, "GTV", ct).volume_ml == pytest.approx(lesion.volume_ml, rel=0.02)
    assert "not_painted" not in [flag.code for flag in lesion.flags]


def test_a_lesion_that_the_source_volume_cuts_short_is_flagged(scene):
    short = petseg.Grid.axial((16, 72, 96), 1.5)
    ct, pet = add_scan(petseg.Volume(np.zeros(short.shape, np.int16), short, "HU"), "CT"), add_scan(APART, "PET")
    lesion = Painter(effect := Effect(scene, ct)).paint(pet, petseg.LesionRequest(LEFT), no_progress)
    missing_ml = lesion.volume_ml - segments.read_segment(effect.segmentation, "GTV", pet).volume_ml
    assert lesion.flags[0].message.startswith(f"{missing_ml:.3g} ml of this lesion was not painted")
