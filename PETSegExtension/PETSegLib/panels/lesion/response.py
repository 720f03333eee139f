"""Response from a baseline to the chosen PET."""

from functools import partial

from slicer.i18n import tr as _

from petseg.measures.percist import QUESTIONS
from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.lesion.reader import Reader
from PETSegLib.logic.lesion.response import Comparison, named_tracer
from PETSegLib.logic.lesion.response_texts import Response, ResponseTexts, partner_choices, response_texts
from PETSegLib.logic.state import Node
from PETSegLib.mrml.nodes import CHANGES
from PETSegLib.panels import dialogs
from PETSegLib.panels.lesion.scan import VOLUME
from PETSegLib.panels.lesion.section import LesionSection
from PETSegLib.panels.panel import Panel
from PETSegLib.panels.progress import progress_dialog
from PETSegLib.panels.table import Table
from PETSegLib.panels.widgets import enable, plain_label, select, show_text

_ANSWERS = {_("Not answered"): None, _("No"): False, _("Yes"): True}
_TRACERS = {"": _("As the scans say"), "FDG": "FDG", "PSMA": "PSMA", "another tracer": _("Another")}
_PAIRS_IN_SIGHT = 4
_SHORT_QUESTIONS = {
    "new_lesion": _("New lesion"),
    "other_progression": _("Other progression"),
    "grown": _("Truly grown"),
    "references_right": _("References right"),
    "resolved": _("All resolved"),
    "sites_normal": _("Unmarked sites normal"),
}


class ResponseSection(LesionSection):
    def __init__(self, panel: Panel, logic: PETLesionSegmentationLogic, reader: Reader) -> None:
        super().__init__(panel, logic, _("Response"))
        self._comparison, self._reader = Comparison(logic), reader
        self._shown: Response | None = None
        self._row = -1
        self._partner_names: dict[int, str] = {}
        tip = _("The earlier PET, with its lesions and liver region. The PET chosen above is the follow-up.")
        self._baseline = self.node_choice(_("Baseline PET"), tip, VOLUME, self._choose)
        self._buttons = (
            self.button(_("Save response…"), _("Write its report and figures to a folder."), self._save),
            self.button(_("Keep names"), _("Give this scan's lesions their names on the baseline."), self._take_names),
            self.button(_("Reset pairs"), _("Forget your corrections of the pairs."), self._reset_pairs),
        )
        self.row(*self._buttons)
        self._headline = plain_label()  # Above the rest, so that a small screen shows it with no scrolling.
        self._headline.styleSheet = "font-weight: bold"
        self.row(self._headline)
        tip = _("Each lesion and its change. Click a row to go there and to correct it. A * marks your corrections.")
        self._pairs = Table(tip, fixed_rows=_PAIRS_IN_SIGHT)
        self._pairs.widget.connect("cellClicked(int,int)", self.act(self._go_to))
        self.row(self._pairs.widget)
        tip = _("The lesion on the other scan that is the same as the selected one.")
        self._partner = self.choice(_("Paired with"), tip, {}, self._change_partner)
        options = {text: text for text in _ANSWERS}
        self._answers = {
            name: self.choice(_SHORT_QUESTIONS[name], question, options, partial(self._answer, name))
            for name, question in QUESTIONS.items()
        }
        self._reasons, self._changes = plain_label(), plain_label()
        self._questions, self._flags = plain_label(warning=True), plain_label(warning=True)
        for widget in (self._questions, self._reasons, self._changes, self._flags):
            self.row(widget)
        tip = _("FDG gets PERCIST, Deauville and Lugano, and PSMA gets RECIP. A scan that names none is taken as FDG.")
        self._tracer = self.choice(_("Tracer"), tip, _TRACERS, lambda key: self._comparison.set_tracer(key or None))

    def _choose(self, node: Node | None) -> None:
        self._row = -1
        with progress_dialog(_("Preparing the baseline")) as progress:
            self._comparison.set_baseline(node, progress)

    def _answer(self, name: str, text: str) -> None:
        self._comparison.answer(**{name: _ANSWERS[text]})

    def _go_to(self, row: int, _column: int) -> None:
        self._row = row
        self._reader.show(self._comparison.place_of(row))

    def _change_partner(self, label: str) -> None:
        self._comparison.change_partner(self._row, int(label) or None)

    def _reset_pairs(self) -> None:
        self._comparison.set_pairs([])

    def _take_names(self) -> str:
        self._reader.forget_steps()
        return _("Lesions renamed: {count}.").format(count=self._comparison.take_names())

    def _save(self) -> str:
        folder = dialogs.ask_result_folder(_("Folder for the response"), Comparison.FILES)
        with progress_dialog(_("Saving")) as progress:
            report = self._comparison.save(folder, overwrite=True, progress=progress)
        dialogs.open_outside(report)
        return _("Saved in {folder}.").format(folder=folder)

    def refresh(self) -> None:
        response = None
        try:
            enable(self.logic.pet, self._baseline, self._tracer)
            self._baseline.setCurrentNode(self._comparison.baseline)
            select(self._tracer, named_tracer(self.logic) or "")
            self.panel.watch("baseline", self._comparison.baseline, CHANGES)
            if self._comparison.baseline:
                with progress_dialog(_("Assessing response")) as progress:
                    response = self._comparison.response(progress)
        finally:
            enable(response, *self._buttons)
            if response is None:
                self.leave()
        if response:
            if response is not self._shown:
                self._show(response)
            self._show_partners(response)

    def _show(self, response: Response | None) -> None:
        self._shown, said = response, response_texts(response) if response else ResponseTexts()
        show_text(self._headline, said.headline)
        show_text(self._reasons, said.reasons)
        show_text(self._questions, said.questions)
        show_text(self._flags, said.cautions)
        show_text(self._changes, said.changes)
        self._pairs.show(*said.pairs)
        self.show_field(self._partner, bool(said.pairs[1]))
        for name, combo in self._answers.items():
            answer = getattr(response.word, name) if response else None
            select(combo, next(text for text, meaning in _ANSWERS.items() if meaning is answer))
            self.show_field(combo, name in said.answerable)
        self._comparison.draw_sites(response)

    def _show_partners(self, response: Response) -> None:
        if self._row >= len(response.pairs):
            self._row = -1
        self._pairs.select(self._row)
        names, present = {0: _("Click a row first")}, 0
        if self._row >= 0:
            names, present = partner_choices(response, response.pairs[self._row])
        if names != self._partner_names:  # Filling the list again would close it under the mouse.
            self._partner_names = names
            self._partner.clear()
            for label, name in names.items():
                self._partner.addItem(name, str(label))
        select(self._partner, str(present))
        enable(self._row >= 0, self._partner)

    def leave(self) -> None:
        self._show(None)
