"""Asking for clicks in the views."""

from collections.abc import Callable

import qt

from PETSegLib.logic.clicks import Clicks
from PETSegLib.logic.state import Node
from PETSegLib.mrml import markups
from PETSegLib.panels.section import Action, Section


class Picker:
    """Runs a section's action on points, in the LPS of a volume, once enough have been clicked."""

    def __init__(self, section: Section, get_volume: Callable[[], Node | None]) -> None:
        self._section, self._get_volume = section, get_volume
        self._clicks: Clicks | None = None
        self._action: Action = lambda: None
        section.panel.parts.append(self)

    def ask(self, count: int, action: Action) -> None:
        self.leave()
        self._clicks, self._action = Clicks(count), action
        self._clicks.watch(self._section.panel.watch)

    def update(self) -> None:
        if self._clicks is None:
            return
        if self._clicks.complete and self._get_volume():
            qt.QTimer.singleShot(0, self._section.act(self._finish))  # A panel cannot act while it refreshes.
        elif not (self._clicks.awaited and self._get_volume()):
            self.leave()
            self._section.unsay()

    def _finish(self) -> str | None:
        if self._clicks is None:
            return None
        try:
            points = self._clicks.points(self._get_volume())
        finally:
            self.leave()
        markups.jump_to(points[-1], self._get_volume(), centred=False)
        return self._action(*points)

    def leave(self) -> None:
        if self._clicks:
            self._clicks.end()
        self._clicks = None
