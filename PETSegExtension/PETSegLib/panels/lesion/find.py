"""Proposing candidates across the scan."""

import qt

from petseg.lesion.settings import FIND_SUV
from PETSegLib.logic.lesion import texts
from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.lesion.search import Candidates
from PETSegLib.panels.lesion.section import LesionSection
from PETSegLib.panels.panel import Panel
from PETSegLib.panels.progress import progress_dialog
from PETSegLib.panels.table import Table
from PETSegLib.panels.widgets import enable, plain_label, show_text

_LEVELS = {"suv": f"SUV {FIND_SUV:g}", "liver": "1.5 × liver mean + 2 SD", "chosen": "A chosen level"}


class FindSection(LesionSection):
    def __init__(self, panel: Panel, logic: PETLesionSegmentationLogic) -> None:
        super().__init__(panel, logic, "Find lesions")
        self._candidates: Candidates = {}
        self._rule = self.choice("Above", "The uptake that a candidate must reach.", _LEVELS, lambda _: None)
        self._level = self.field("Level", "In the scan's own unit.", qt.QDoubleSpinBox())
        self._level.maximum, self._level.value = 1e9, FIND_SUV
        self._starters = (
            self.button("Find", "List the hot spots. None counts until you accept it.", self._find),
            self.button("Lymphoma preset", "Measure every lesion at SUV 4, accepted ones too.", self._lymphoma),
        )
        self._table = Table("Click a row to see that candidate's contour.")
        self._table.widget.connect("cellClicked(int,int)", self.act(self._review))
        self._verdicts = (
            self.button("Accept candidate", "Keep it as a lesion, and go to the next.", lambda: self._decide(True)),
            self.button("Dismiss candidate", "It is no lesion; go to the next.", lambda: self._decide(False)),
        )
        self._end = self.button("Clear list", "Forget the remaining candidates.", lambda: logic.search.end(logic.read))
        self.row(*self._starters)
        self.row(self._table.widget)
        self.row(*self._verdicts, self._end)
        self._flags = plain_label(warning=True)
        self.row(self._flags)

    def _find(self) -> str:
        logic, rule = self.logic, self._rule.currentData
        with progress_dialog("Finding lesions") as progress:
            level = self._level.value if rule == "chosen" else None
            logic.search.start(logic.read, level, by_liver=rule == "liver", progress=progress)
        count = len(logic.search.candidates(logic.read))
        return f"Candidates found: {count}. Normal uptake, such as brain and bladder, is listed too."

    def _lymphoma(self) -> str:
        with progress_dialog("Applying the preset") as progress:
            edited = self.logic.apply_preset("lymphoma", progress)
        return "Lesions are now measured at SUV 4." + (f" Left as edited: {', '.join(edited)}." if edited else "")

    def _review(self, row: int, _column: int) -> None:
        with progress_dialog("Segmenting") as progress:
            self.logic.review(list(self._candidates.values())[row], progress)

    def _decide(self, is_lesion: bool) -> None:
        with progress_dialog("Segmenting") as progress:
            self.logic.decide(is_lesion, progress)

    def refresh(self) -> None:
        logic = self.logic
        self.show_field(self._level, self._rule.currentData == "chosen")
        enable(logic.pet, *self._starters)
        candidates: Candidates = {}
        try:
            with progress_dialog("Finding lesions") as progress:
                candidates = logic.search.candidates(logic.read, progress) if logic.pet else {}
        finally:
            self._show(candidates)
            enable(candidates, self._end)
            enable(False, *self._verdicts)
            show_text(self._flags, "")
        in_box = logic.candidate_in_box() if candidates else None
        row = list(candidates.values()).index(in_box) if in_box else -1
        self._table.select(row)
        enable(row >= 0, *self._verdicts)
        if row >= 0 and not logic.is_slow():  # The section that shows these too is now out of sight.
            show_text(self._flags, texts.flag_lines(logic.preview().flags))

    def _show(self, candidates: Candidates) -> None:
        if candidates is self._candidates:
            return
        self._candidates = candidates
        self.logic.search.draw(candidates, self.logic.pet if candidates else None)
        table = texts.candidate_table(candidates, self.logic.read.scan.unit) if candidates else texts.NO_TABLE
        self._table.show(*table)

    def leave(self) -> None:
        self._show({})
