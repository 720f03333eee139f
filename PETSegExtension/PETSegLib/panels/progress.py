"""A progress dialog for long work."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import qt
import slicer
import slicer.util

from petseg.base.progress import Cancelled, Progress

_STEPS = 1000
_SHOW_AFTER_S = 0.4


@contextmanager
def progress_dialog(title: str) -> Iterator[Progress]:
    """Yield a callback for `petseg`. It raises `Cancelled` once the user has pressed Cancel.

    Until the first report nothing is made, so a refresh can wrap work that is usually done already. The dialog is
    modal, so the scene cannot change under the work while Qt handles that press.
    """
    started, ending = time.monotonic(), ExitStack()

    @cache
    def made() -> Any:
        dialog = qt.QProgressDialog(slicer.util.mainWindow())
        ending.callback(lambda: (dialog.close(), dialog.deleteLater()))
        ending.enter_context(slicer.util.WaitCursor())
        dialog.windowTitle = title
        dialog.windowModality = qt.Qt.ApplicationModal
        dialog.autoReset = False
        dialog.minimumDuration = round(1000 * _SHOW_AFTER_S)
        return dialog

    def report(fraction: float, step: str) -> None:
        dialog = made()
        dialog.labelText = step
        dialog.maximum = _STEPS if fraction else 0  # With no maximum the bar only shows that work goes on.
        dialog.value = int(fraction * _STEPS)
        if time.monotonic() - started > _SHOW_AFTER_S and not dialog.wasCanceled:
            dialog.show()
            slicer.app.processEvents()
        if dialog.wasCanceled:
            raise Cancelled

    with ending:
        yield report
