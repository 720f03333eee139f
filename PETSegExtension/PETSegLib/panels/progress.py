"""A progress dialog for long work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import qt
import slicer
import slicer.util

from petseg.base.progress import Cancelled, Progress

_STEPS = 1000
_SHOW_AFTER_S = 0.4


@contextmanager
def progress_dialog(title: str) -> Iterator[Progress]:
    """Yield a callback for `petseg`. It raises `Cancelled` once the user has pressed Cancel.

    The dialog is modal, so the scene cannot change under the work while Qt handles that press.
    """
    dialog = qt.QProgressDialog(slicer.util.mainWindow())
    dialog.windowTitle = title
    dialog.windowModality = qt.Qt.ApplicationModal
    dialog.autoReset = False
    dialog.minimumDuration = 1000 * _SHOW_AFTER_S
    started = time.monotonic()

    def report(fraction: float, step: str) -> None:
        dialog.labelText = step
        dialog.maximum = _STEPS if fraction else 0  # With no maximum the bar only shows that work goes on.
        dialog.value = int(fraction * _STEPS)
        if time.monotonic() - started > _SHOW_AFTER_S and not dialog.wasCanceled:
            dialog.show()
            slicer.app.processEvents()
        if dialog.wasCanceled:
            raise Cancelled

    try:
        with slicer.util.WaitCursor():
            yield report
    finally:
        dialog.close()
        dialog.deleteLater()
