import io
import sys
import time

from petseg.cli.options import progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_the_bar_shows_during_one_long_step_and_not_for_quick_work(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress_bar() as progress:
        progress(0.25, "Quick")
    with progress_bar() as progress:
        progress(0.25, "Slow")
        deadline = time.monotonic() + 30
        while "Slow" not in terminal.getvalue() and time.monotonic() < deadline:
            time.sleep(0.05)
    assert "Slow  25%" in terminal.getvalue()
    assert "Quick" not in terminal.getvalue()
