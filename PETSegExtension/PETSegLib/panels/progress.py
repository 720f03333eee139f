"""A progress dialog for long work."""

from collections.abc import Iterator
from contextlib import contextmanager

import qt
import slicer
import slicer.util

from petseg.base.progress import Cancelled, Progress

_STEPS = 1000
_SHOW_AFTER_MS = 400


@contextmanager
def progress_dialog(title: str) -> Iterator[Progress]:
    """Yield a callback for `petseg`. It raises `Cancelled` once the user has pressed Cancel.

    The dialog is modal, so the scene cannot change under the work while Qt handles that press.
    """
    dialog = qt.QProgressDialog(slicer.util.mainWindow())
    dialog.windowTitle = title
    dialog.windowModality = qt.Qt.ApplicationModal
    dialog.minimumDuration = _SHOW_AFTER_MS
    dialog.maximum = _STEPS
    dialog.value = 0

    def report(fraction: float, step: str) -> None:
        dialog.labelText = step
        dialog.value = min(int(fraction * _STEPS), _STEPS - 1)  # At its maximum the dialog would close.
        if dialog.visible:
            slicer.app.processEvents()
        if dialog.wasCanceled:
            raise Cancelled

    try:
        with slicer.util.WaitCursor():
            yield report
    finally:
        dialog.close()
        dialog.deleteLater()
