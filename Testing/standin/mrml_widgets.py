"""Imitations of Slicer's widgets, with only the members that the real ones declare to Qt."""

import slicer
import vtk
from PyQt5 import QtWidgets
from PyQt5.QtCore import pyqtProperty, pyqtSignal
from PyQt5.QtGui import QStandardItem, QStandardItemModel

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
    currentNodeIDChanged = pyqtSignal(str)
    nodeActivated = pyqtSignal(object)
    nodeTypes = stored("nodeTypes", "QStringList", [], "_list")
    noneEnabled = stored("noneEnabled", bool, False, "_list")
    noneDisplay = stored("noneDisplay", str, "None", "_list")
    showHidden = stored("showHidden", bool, False, "_list")
    showChildNodeTypes = stored("showChildNodeTypes", bool, True, "_list")
    addEnabled = stored("addEnabled", bool, True)
    removeEnabled = stored("removeEnabled", bool, True)
    renameEnabled = stored("renameEnabled", bool, False)
    editEnabled = stored("editEnabled", bool, False)
    selectNodeUponCreation = stored("selectNodeUponCreation", bool, True)
    baseName = stored("baseName", str, "")
    currentNodeID = pyqtProperty(str, lambda self: self._id, lambda self, id: self.setCurrentNodeID(id))

    def __init__(self, parent=None):
        super().__init__(parent, enabled=False)
        self._scene, self._id, self._attributes = None, "", {}
        self._combo = QtWidgets.QComboBox(activated=self._activated)
        self._combo.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLength)
        fill(self, self._combo)

    def _accepts(self, node):
        kinds = [k for k in self.nodeTypes if node.GetClassName() == k or (self.showChildNodeTypes and node.IsA(k))]
        pairs = [(node.GetAttribute(name), value) for (kind, name), value in self._attributes.items() if kind in kinds]
        fits = all(found is not None and wanted in (None, found) for found, wanted in pairs)
        return bool(kinds) and fits and (self.showHidden or not node.GetHideFromEditors())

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
            self.currentNodeIDChanged.emit(self._id)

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

    def nodeCount(self):
        return self._combo.count() - self.noneEnabled

    def nodeFromIndex(self, index):
        return self._scene.GetNodeByID(self._combo.itemData(index + self.noneEnabled) or "")

    def addAttribute(self, node_type, name, value=None):
        self._attributes[node_type, name] = value
        self._list()


class qMRMLTableView(QtWidgets.QTableView, Imitation):
    firstRowLocked = stored("firstRowLocked", bool, False)
    _node = None

    def setMRMLScene(self, scene):
        pass

    def mrmlTableNode(self):
        return self._node

    def setMRMLTableNode(self, node):
        if node and node is not self._node:
            _observe(self, node, [vtk.vtkCommand.ModifiedEvent], self._show)
        self._node = node
        self._show()

    def _show(self):
        model, node = QStandardItemModel(self), self._node
        for column in range(node.GetNumberOfColumns() if node else 0):
            model.appendColumn(QStandardItem(node.GetCellText(row, column)) for row in range(node.GetNumberOfRows()))
            model.setHorizontalHeaderItem(column, QStandardItem(node.GetColumnName(column)))
        self.setModel(model)


class qMRMLSegmentationShow3DButton(QtWidgets.QPushButton, Imitation):
    locked = stored("locked", bool, False)

    def __init__(self, parent=None):
        super().__init__("Show 3D", parent, checkable=True, enabled=False, toggled=self._toggle)
        self._node = None

    def _toggle(self, shown):
        self._node.CreateClosedSurfaceRepresentation() if shown else self._node.RemoveClosedSurfaceRepresentation()

    def setSegmentationNode(self, node):
        self._node = node
        self.setEnabled(isinstance(node, slicer.vtkMRMLSegmentationNode))

    def segmentationNode(self):
        return self._node
