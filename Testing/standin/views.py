"""The layout manager, and slice views drawn by Slicer's own displayable managers."""

import slicer
import vtk
from PIL import Image
from PyQt5 import QtCore
from vtkmodules.util.numpy_support import vtk_to_numpy

from standin.proxy import Imitation

ORIENTATIONS = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
_MANAGERS = ("vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLMarkupsDisplayableManager")
_SIZE_PX = 420


class qMRMLSliceWidget(QtCore.QObject, Imitation):
    def __init__(self, name, application_logic):
        super().__init__()
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application_logic)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.AddSliceNode(name)
        self.mrmlSliceNode().SetDefaultOrientation(ORIENTATIONS[name])
        self.mrmlSliceNode().SetOrientation(ORIENTATIONS[name])
        self._logic.ResizeSliceNode(_SIZE_PX, _SIZE_PX)
        application_logic.GetSliceLogics().AddItem(self._logic)

    def sliceLogic(self):
        return self._logic

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def mrmlSliceCompositeNode(self):
        return self._logic.GetSliceCompositeNode()


class qSlicerLayoutManager(QtCore.QObject, Imitation):
    layout = QtCore.pyqtProperty(
        int, lambda self: self._node().GetViewArrangement(), lambda self, layout: self.setLayout(layout)
    )

    def __init__(self, application_logic):
        super().__init__()
        self._application_logic = application_logic
        self._slices = {name: qMRMLSliceWidget(name, application_logic) for name in ORIENTATIONS}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application_logic)
        for manager in _MANAGERS:
            factory.RegisterDisplayableManager(manager)

    def _node(self):
        return self._logic.GetLayoutNode()

    def setLayout(self, layout):
        self._node().SetViewArrangement(layout)

    def sliceWidget(self, name):
        return self._slices.get(name)

    def mrmlSliceLogics(self):
        return self._application_logic.GetSliceLogics()

    def resetThreeDViews(self):
        pass


def slice_picture(name="Red", field_of_view_mm=None):
    """Return what a slice view shows now, as a Pillow image."""
    logic = slicer.app.layoutManager().sliceWidget(name).sliceLogic()
    logic.ResizeSliceNode(_SIZE_PX, _SIZE_PX)
    if field_of_view_mm:
        logic.GetSliceNode().SetFieldOfView(field_of_view_mm, field_of_view_mm, 1)
    renderer, window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
    renderer.GetActiveCamera().ParallelProjectionOn()
    window.SetOffScreenRendering(True)
    window.SetSize(_SIZE_PX, _SIZE_PX)
    window.AddRenderer(renderer)
    interactor = vtk.vtkGenericRenderWindowInteractor()
    interactor.SetRenderWindow(window)

    mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
    mapper.SetInputConnection(logic.GetImageDataConnection())
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor.SetMapper(mapper)
    actor.GetProperty().SetDisplayLocationToBackground()
    renderer.AddViewProp(actor)
    managers = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance().InstantiateDisplayableManagers(renderer)
    managers.UnRegister(None)  # The factory hands over a reference of its own.
    managers.SetMRMLDisplayableNode(logic.GetSliceNode())
    logic.GetSliceNode().Modified()  # Only this tells the handles where the slice is.
    window.Render()

    capture = vtk.vtkWindowToImageFilter()
    capture.SetInput(window)
    capture.ReadFrontBufferOff()
    capture.Update()
    pixels = vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(_SIZE_PX, _SIZE_PX, 3)
    managers.SetMRMLDisplayableNode(None)
    return Image.fromarray(pixels[::-1].copy())
