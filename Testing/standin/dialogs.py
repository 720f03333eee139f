"""Dialogs that take their answers from the test instead of waiting for a person."""

from collections import deque

from PyQt5 import QtCore, QtWidgets

from standin.proxy import Imitation

answers = deque()
"""For the next dialogs: a path, or "" to cancel; True or False for a question; CANCEL for a progress dialog."""
shown = []
"""The text of each message box, each step shown in a progress dialog, and each file opened outside Slicer."""
CANCEL = object()


def _answer(question):
    assert answers, f"A dialog that the test did not expect asks: {question}"
    return answers.popleft()


class QFileDialog(QtWidgets.QFileDialog):
    @staticmethod
    def getOpenFileName(parent=None, caption="", folder="", name_filter=""):
        return str(_answer(caption))

    getSaveFileName = getOpenFileName

    @staticmethod
    def getExistingDirectory(parent=None, caption="", folder=""):
        return str(_answer(caption))


class QDesktopServices:
    @staticmethod
    def openUrl(url):
        shown.append(url.toLocalFile())
        return True


class QProgressDialog(QtWidgets.QProgressDialog):
    @QtCore.pyqtProperty(bool)
    def wasCanceled(self):
        shown.append(self.labelText())
        return bool(answers) and answers[0] is CANCEL and bool(answers.popleft())


class ctkMessageBox(QtWidgets.QMessageBox, Imitation):
    def exec_(self):
        shown.append(self.text())
        for yes, no in ((self.Yes, self.No), (self.Ok, self.Cancel)):
            if self.standardButtons() & no:
                return yes if _answer(self.text()) else no
        return self.Ok
