"""The layout manager, and slice views drawn by Slicer's own displayable managers."""

from contextlib import contextmanager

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


@contextmanager
def _view(logic, background=None):
    """Yield a renderer, and the displayable managers that draw a slice in it and take its mouse events."""
    renderer, window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
    renderer.GetActiveCamera().ParallelProjectionOn()
    window.SetOffScreenRendering(True)
    window.SetSize(_SIZE_PX, _SIZE_PX)
    window.AddRenderer(renderer)
    if background:  # Fills blend only with what was added before them.
        renderer.AddViewProp(background)
    interactor = vtk.vtkGenericRenderWindowInteractor()
    interactor.SetRenderWindow(window)
    managers = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance().InstantiateDisplayableManagers(renderer)
    managers.UnRegister(None)  # The factory hands over a reference of its own.
    managers.SetMRMLDisplayableNode(logic.GetSliceNode())
    try:
        yield renderer, managers
    finally:
        managers.SetMRMLDisplayableNode(None)


@contextmanager
def mouse_in_view():
    """Yield a function that gives a mouse event, at a point in RAS, to Slicer's own markups widgets."""
    logic = slicer.app.layoutManager().sliceWidget("Red").sliceLogic()
    with _view(logic) as (renderer, managers):

        def send(kind, point_ras):
            event = slicer.vtkMRMLInteractionEventData()
            event.SetType(kind)
            event.SetModifiers(0)
            event.SetViewNode(logic.GetSliceNode())
            event.SetRenderer(renderer)
            event.SetDisplayPosition((0, 0))
            event.SetWorldPosition(point_ras, True)
            managers.GetDisplayableManagerByClassName(_MANAGERS[1]).ProcessInteractionEvent(event)

        yield send


def slice_picture(name="Red", field_of_view_mm=None):
    """Return what a slice view shows now, as a Pillow image."""
    logic = slicer.app.layoutManager().sliceWidget(name).sliceLogic()
    logic.ResizeSliceNode(_SIZE_PX, _SIZE_PX)
    if field_of_view_mm:
        logic.GetSliceNode().SetFieldOfView(field_of_view_mm, field_of_view_mm, 1)
    mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
    mapper.SetInputConnection(logic.GetImageDataConnection())
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor.SetMapper(mapper)
    actor.GetProperty().SetDisplayLocationToBackground()
    capture = vtk.vtkWindowToImageFilter()
    capture.ReadFrontBufferOff()
    with _view(logic, actor) as (renderer, _):
        logic.GetSliceNode().Modified()  # Only this tells the handles where the slice is.
        renderer.GetRenderWindow().Render()
        capture.SetInput(renderer.GetRenderWindow())
        capture.Update()
    pixels = vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(_SIZE_PX, _SIZE_PX, 3)
    return Image.fromarray(pixels[::-1].copy())
