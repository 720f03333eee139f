"""Imitations of Slicer's widgets, with only the members that the real ones declare to Qt."""

from PyQt5 import QtWidgets
from PyQt5.QtCore import pyqtSignal

from standin.ctk_widgets import fill
from standin.proxy import Imitation
from standin.stored import stored


def _observe(widget, subject, events, callback):
    """Call back on the subject's events for as long as the widget lives."""
    tags = [subject.AddObserver(event, lambda *_: callback()) for event in events]
    widget.destroyed.connect(lambda: [subject.RemoveObserver(tag) for tag in tags])


class qMRMLWidget(QtWidgets.QWidget, Imitation):
    mrmlSceneChanged = pyqtSignal(object)
    _scene = None

    def setMRMLScene(self, scene):
        self._scene = scene
        self.mrmlSceneChanged.emit(scene)

    def mrmlScene(self):
        return self._scene


class qMRMLNodeComboBox(QtWidgets.QWidget, Imitation):
    """Like the real one, it moves to a neighbouring row, and says so, when its node is removed."""

    currentNodeChanged = pyqtSignal([object], [bool])
    nodeActivated = pyqtSignal(object)
    nodeTypes = stored("nodeTypes", "QStringList", [], "_list")
    noneEnabled = stored("noneEnabled", bool, False, "_list")
    noneDisplay = stored("noneDisplay", str, "None", "_list")
    showChildNodeTypes = stored("showChildNodeTypes", bool, True, "_list")
    addEnabled = stored("addEnabled", bool, True)
    removeEnabled = stored("removeEnabled", bool, True)

    def __init__(self, parent=None):
        super().__init__(parent, enabled=False)
        self._scene, self._id = None, ""
        self._combo = QtWidgets.QComboBox(activated=self._activated)
        self._combo.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLength)
        fill(self, self._combo)

    def _accepts(self, node):
        is_a = node.IsA if self.showChildNodeTypes else node.GetClassName().__eq__
        return any(map(is_a, self.nodeTypes)) and not node.GetHideFromEditors()

    def _list(self):
        if self._scene is None or self._scene.IsBatchProcessing():
            return
        row = self._combo.currentIndex()
        self._combo.clear()
        if self.noneEnabled:
            self._combo.addItem(self.noneDisplay, "")
        for node in filter(self._accepts, list(self._scene.GetNodes())):
            self._combo.addItem(node.GetName(), node.GetID())
        kept = self._combo.findData(self._id)
        self._select(kept if kept >= 0 else min(max(row, 0), self._combo.count() - 1))

    def _select(self, row):
        self._combo.setCurrentIndex(row)
        before, self._id = self._id, self._combo.currentData() or ""
        if before != self._id:
            self.currentNodeChanged[object].emit(self.currentNode())
            self.currentNodeChanged[bool].emit(bool(self._id))

    def _activated(self, row):
        self._select(row)
        self.nodeActivated.emit(self.currentNode())

    def setMRMLScene(self, scene):
        self._scene = scene
        _observe(self, scene, (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent), self._list)
        self.setEnabled(True)
        self._list()

    def mrmlScene(self):
        return self._scene

    def currentNode(self):
        return self._scene.GetNodeByID(self._id) if self._id else None

    def setCurrentNode(self, node):
        self.setCurrentNodeID(node.GetID() if node else "")

    def setCurrentNodeID(self, node_id):
        if node_id != self._id:
            self._list()
            self._select(max(self._combo.findData(node_id), 0 if self.noneEnabled else -1))
