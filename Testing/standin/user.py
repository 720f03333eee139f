"""Works a panel as a person does: by the words on it, and only through controls that are shown and enabled."""

from pathlib import Path

import slicer
import vtk
from PIL import Image
from PyQt5 import QtCore, QtWidgets
from PyQt5.QtTest import QTest

from standin import application, dialogs
from standin.ctk_widgets import ctkCollapsibleButton
from standin.mrml_widgets import qMRMLNodeComboBox
from standin.proxy import unwrap
from standin.views import mouse_in_view

_PANEL_WIDTH_PX = 470


def open_module(name):
    """Select a module, and return a user at its panel."""
    slicer.util.selectModule(name)
    frame = unwrap(slicer.util.getModule(name).widgetRepresentation())
    frame.setFixedWidth(_PANEL_WIDTH_PX)
    user = User(frame, slicer.util.getModuleWidget(name))
    user.wait()
    return user


class User:
    def __init__(self, root, widget):
        self._root, self.widget, self.logic = root, widget, widget.logic

    def wait(self):
        """Let timers and pending events run, and fail at once on an error that Slicer would only print."""
        for _ in range(3):
            QtWidgets.QApplication.processEvents()
        QtWidgets.QApplication.sendPostedEvents(None, QtCore.QEvent.DeferredDelete)
        assert not application.errors, application.errors[0]

    def section(self, title):
        """Expand a section, and return a user who looks only there."""
        [found] = [each for each in self._root.findChildren(ctkCollapsibleButton) if each.text() == title]
        found.collapsed = False
        self.wait()
        return User(found, self.widget)

    def _shown(self, kind):
        self.wait()
        return [each for each in self._root.findChildren(kind) if self._in_sight(each)]

    def _in_sight(self, widget):
        parent = widget.parentWidget()
        folded = isinstance(parent, ctkCollapsibleButton) and parent.collapsed
        return not widget.isHidden() and not folded and (parent is self._root or self._in_sight(parent))

    def control(self, words):
        """Return the real Qt widget with these words on it, or beside it."""
        found = [each for each in self._shown((QtWidgets.QPushButton, QtWidgets.QCheckBox)) if each.text() == words]
        labels = [label for label in self._shown(QtWidgets.QLabel) if label.text().rstrip(":") == words]
        found += [label.buddy() for label in labels if label.buddy()]
        assert len(found) == 1, f"{len(found)} controls read {words!r}. The panel says:\n{self.text()}"
        return found[0]

    def _usable(self, words):
        control = self.control(words)
        assert control.isEnabled(), f"{words!r} is disabled. The panel says:\n{self.text()}"
        return control

    def click(self, words, *answers):
        """Press a button, and give the dialogs that it opens these answers."""
        dialogs.answers.extend(answers)
        self._usable(words).click()
        self.wait()

    def set(self, words, value):
        """Choose a node or an item's text, tick a box, or type a number, a text or a path."""
        control = self._usable(words)
        if isinstance(control, qMRMLNodeComboBox):
            _choose(control._combo, control._combo.findData(value.GetID() if value else ""), value)
        elif isinstance(control, QtWidgets.QComboBox):
            _choose(control, control.findText(value), value)
        elif isinstance(control, QtWidgets.QAbstractButton):
            if control.isChecked() != value:
                control.click()
        elif isinstance(value, str | Path):
            line = control if isinstance(control, QtWidgets.QLineEdit) else control.findChild(QtWidgets.QLineEdit)
            line.selectAll()
            line.insert(str(value))
            line.editingFinished.emit()
        else:
            assert control.setProperty("value", value)
            if isinstance(control, QtWidgets.QAbstractSpinBox):
                control.editingFinished.emit()
        self.wait()

    def text(self):
        """Return all the labels in sight, one a line."""
        return "\n".join(label.text() for label in self._shown(QtWidgets.QLabel) if label.text())

    def _table(self):
        [table] = self._shown(QtWidgets.QTableView)
        return table

    def rows(self):
        """Return the one table in sight, if any, as a dictionary of texts for each row."""
        if not self._shown(QtWidgets.QTableView):
            return []
        model = self._table().model()
        headers = [model.headerData(column, QtCore.Qt.Horizontal) for column in range(model.columnCount())]
        return [
            {" ".join(header.split()): model.index(row, column).data() for column, header in enumerate(headers)}
            for row in range(model.rowCount())
        ]

    def click_row(self, row):
        table = self._table()
        middle = table.visualRect(table.model().index(row, 0)).center()
        QTest.mouseClick(table.viewport(), QtCore.Qt.LeftButton, pos=middle)
        self.wait()

    def type_in_cell(self, row, column, text):
        item = self._table().item(row, column)
        assert item.flags() & QtCore.Qt.ItemIsEditable
        item.setText(text)
        self.wait()

    def click_in_view(self, *points_ras):
        """Click in a slice view, once for each point. The mouse hovers first, which previews the point."""
        mouse, command = slicer.app.applicationLogic().GetInteractionNode(), vtk.vtkCommand
        with mouse_in_view() as send:
            for point in points_ras:
                assert mouse.GetCurrentInteractionMode() == mouse.Place, "The mouse is not placing points"
                for kind in (command.MouseMoveEvent, command.LeftButtonPressEvent, command.LeftButtonReleaseEvent):
                    send(kind, point)
                    self.wait()

    def picture(self):
        """Return the panel, or the section, as a Pillow image."""
        self.wait()
        window = self._root.window()
        window.setFixedHeight(window.layout().totalHeightForWidth(window.width()))
        self.wait()
        image = self._root.grab().toImage()
        size = image.width(), image.height()
        return Image.frombytes("RGB", size, image.constBits().asstring(image.byteCount()), "raw", "BGRX")


def _choose(combo, row, wanted):
    assert row >= 0, f"{wanted!r} is not among {[combo.itemText(index) for index in range(combo.count())]}"
    combo.setCurrentIndex(row)
    combo.activated[int].emit(row)
