"""Imitations of CTK's widgets, with only the members that the real ones declare to Qt."""

from PyQt5 import QtCore, QtGui, QtWidgets
from PyQt5.QtCore import pyqtProperty, pyqtSignal

from standin.dialogs import QFileDialog
from standin.proxy import Imitation
from standin.stored import stored

_HEADER_PX = 26


def fill(widget, *children):
    layout = QtWidgets.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(child)


class ctkCollapsibleButton(QtWidgets.QAbstractButton, Imitation):
    contentsCollapsed = pyqtSignal(bool)
    collapsed = stored("collapsed", bool, False, "_fold")
    collapsedHeight = stored("collapsedHeight", int, 14)
    flat = stored("flat", bool, False)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.setContentsMargins(0, _HEADER_PX, 0, 0)

    def _fold(self):
        self.setMaximumHeight(_HEADER_PX if self.collapsed else QtWidgets.QWIDGETSIZE_MAX)
        self.contentsCollapsed.emit(self.collapsed)

    def paintEvent(self, event):
        painter, header = QtGui.QPainter(self), QtCore.QRect(0, 0, self.width(), _HEADER_PX - 2)
        painter.fillRect(header, self.palette().midlight())
        painter.drawText(header, QtCore.Qt.AlignVCenter, f"  {'▸' if self.collapsed else '▾'}  {self.text()}")


class ctkCollapsibleGroupBox(QtWidgets.QGroupBox, Imitation):
    collapsed = stored("collapsed", bool, False, "_fold")
    collapsedHeight = stored("collapsedHeight", int, 14)

    def _fold(self):
        self.setMaximumHeight(_HEADER_PX if self.collapsed else QtWidgets.QWIDGETSIZE_MAX)


class ctkPathLineEdit(QtWidgets.QWidget, Imitation):
    Dirs, Files, Readable, Writable = 1, 2, 16, 32
    currentPathChanged = pyqtSignal(str)
    filters = stored("filters", int, Dirs | Files | Readable)
    nameFilters = stored("nameFilters", "QStringList", [])
    label = stored("label", str, "")
    settingKey = stored("settingKey", str, "")
    showBrowseButton = stored("showBrowseButton", bool, True)
    showHistoryButton = stored("showHistoryButton", bool, True)
    currentPath = pyqtProperty(str, lambda self: self._line.text(), lambda self, path: self._line.setText(path))

    def __init__(self, parent=None):
        super().__init__(parent)
        self._line = QtWidgets.QLineEdit()
        self._line.textChanged.connect(self.currentPathChanged)
        fill(self, self._line, QtWidgets.QToolButton(text="…", clicked=self.browse))

    def setCurrentPath(self, path):
        self.currentPath = path

    def browse(self):
        self.currentPath = QFileDialog.getOpenFileName(self, self.label) or self.currentPath

    def addCurrentPathToHistory(self):
        pass


class ctkDirectoryButton(QtWidgets.QWidget, Imitation):
    directoryChanged = pyqtSignal(str)
    directorySelected = pyqtSignal(str)
    directory = stored("directory", str, ".", "_announce")
    caption = stored("caption", str, "")
    text = stored("text", str, "")

    def __init__(self, parent=None):
        super().__init__(parent)
        self._button = QtWidgets.QPushButton(self.directory, clicked=self.browse)
        fill(self, self._button)

    def _announce(self):
        self._button.setText(self.text or self.directory)
        self.directorySelected.emit(self.directory)
        self.directoryChanged.emit(self.directory)

    def browse(self):
        self.directory = QFileDialog.getExistingDirectory(self, self.caption) or self.directory


def _of_spin_box(name, kind):
    setter = f"set{name[0].upper()}{name[1:]}"
    return pyqtProperty(
        kind, lambda self: getattr(self._spin, name)(), lambda self, value: getattr(self._spin, setter)(value)
    )


class ctkSliderWidget(QtWidgets.QWidget, Imitation):
    valueChanged = pyqtSignal(float)
    value = _of_spin_box("value", float)
    minimum = _of_spin_box("minimum", float)
    maximum = _of_spin_box("maximum", float)
    singleStep = _of_spin_box("singleStep", float)
    decimals = _of_spin_box("decimals", int)
    prefix = _of_spin_box("prefix", str)
    suffix = _of_spin_box("suffix", str)
    pageStep = stored("pageStep", float, 10.0)
    tracking = stored("tracking", bool, True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._slider, self._spin = QtWidgets.QSlider(QtCore.Qt.Horizontal), QtWidgets.QDoubleSpinBox()
        self._spin.valueChanged.connect(self.valueChanged)
        fill(self, self._slider, self._spin)

    def paintEvent(self, event):
        self._slider.setValue(round(99 * (self.value - self.minimum) / (self.maximum - self.minimum)))

    def setValue(self, value):
        self.value = value

    def setDecimals(self, decimals):
        self.decimals = decimals
