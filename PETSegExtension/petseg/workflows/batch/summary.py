"""A batch's `results.csv` and `index.html`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from petseg.files.case_list import Case
from petseg.files.output import OVERLAY_FILE, REPORT_FILE
from petseg.files.tables import write_table
from petseg.reports import page
from petseg.reports.columns import shown
from petseg.workflows.batch.agreement import Scores, agreement_section
from petseg.workflows.batch.case import Outcome
from petseg.workflows.batch.task import LISTED_ROW, Cells, Task
from petseg.workflows.batch.truths import TRUTH_COLUMNS, TRUTH_PICTURE

RESULTS_FILE, INDEX_FILE = "results.csv", "index.html"
_ROUTINE_FLAGS = {"no_suv", "automatic_reference"}  # These flags mark a whole cohort, not a doubtful contour.
_SHOWN = {"volume_ml": "Volume (ml)", "truth_volume_ml": "Truth (ml)", "max": "Max", "units": "Unit", "dice": "Dice"}
_SHOWN |= {"category": "Category", "sul_peak_percent": "SULpeak change (%)", "mtv_ml_percent": "MTV change (%)"}
_FAILED, _DOUBTFUL, _FLAGGED, _PLAIN = range(4)


@dataclass(frozen=True)
class Run:
    """One task, done on all cases."""

    task: Task
    subfolder: tuple[str, ...]
    """Where its cases' folders lie. It is empty in a batch of one method."""
    outcome_of: Callable[[Case], Outcome]

    def label(self, case: Case) -> str:
        return "/".join((*self.subfolder, case.id))


def write_results(path: Path, runs: Sequence[Run], titles: Mapping[str, str], cases: Sequence[Case]) -> None:
    """Write one row for each lesion and method: the list's cells, then ours. A title that we use gains `input_`."""
    ours = ["status", "error", *runs[0].task.columns, *(TRUTH_COLUMNS if "truth" in titles else ()), "flags", "notes"]
    carried = {key: f"input_{title}" if key in ours else title for key, title in titles.items()} | {"id": "id"}
    write_table(
        path, [*carried.values(), *ours], (row for run in runs for each in cases for row in _rows(run, each, carried))
    )


def _rows(run: Run, case: Case, carried: Mapping[str, str]) -> Iterator[Cells]:
    outcome = run.outcome_of(case)
    typed = [{carried[key]: cell for key, cell in row.cells.items()} for row in case.rows]
    shared = {title: cell for title, cell in typed[0].items() if all(cell == row[title] for row in typed)}
    failed: list[Cells] = [{"flags": [], "method": run.task.name, LISTED_ROW: place} for place in range(len(typed))]
    for result in outcome.rows or failed:
        listed = shared if result[LISTED_ROW] is None else typed[result[LISTED_ROW]]
        state = {
            "status": "failed" if outcome.error else "done",
            "error": outcome.error,
            "flags": " ".join(flag["code"] for flag in result["flags"]),
            "notes": " ".join(flag["message"] for flag in result["flags"]),
        }
        yield result | state | listed


def _urgency(outcome: Outcome) -> int:
    if outcome.error:
        return _FAILED
    codes = {flag["code"] for row in outcome.rows for flag in row["flags"]} - _ROUTINE_FLAGS
    return _DOUBTFUL if "doubtful" in codes else _FLAGGED if codes else _PLAIN


def write_index(path: Path, runs: Sequence[Run], cases: Sequence[Case]) -> None:
    """Write the page for review: the methods' agreement with any truths, then the cases, most urgent first."""
    ranked = sorted(
        ((_urgency(run.outcome_of(case)), case, run) for case in cases for run in runs), key=lambda entry: entry[0]
    )
    failed, plain = (sum(entry[0] == wanted for entry in ranked) for wanted in (_FAILED, _PLAIN))
    total = f"Cases: {len(cases)}" + (f", each by {len(runs)} methods" if len(runs) > 1 else "")
    counts = f"{total}. Failed: {failed}. Flagged: {len(ranked) - failed - plain}. Those come first."
    content = (
        page.tag("p", counts, " Every figure is in ", page.tag("a", RESULTS_FILE, href=RESULTS_FILE), "."),
        *agreement_section({run.task.name: _scores(run, cases) for run in runs}),
        page.tag("h2", "Cases"),
        page.table(("Case", "Picture", "Result"), (_entry(case, run) for _, case, run in ranked)),
    )
    path.write_text(page.page("PETSeg batch", *content), encoding="utf-8")


def _scored_rows(outcome: Outcome) -> dict[str, Cells]:
    """Return one row for each comparison with a truth, by its picture."""
    return {row[TRUTH_PICTURE]: row for row in outcome.rows if TRUTH_PICTURE in row}


def _scores(run: Run, cases: Sequence[Case]) -> Scores:
    return [
        (case.id, {column: row[column] for column in TRUTH_COLUMNS})
        for case in cases
        for row in _scored_rows(run.outcome_of(case)).values()
    ]


def _entry(case: Case, run: Run) -> Sequence[str]:
    outcome, label, files = run.outcome_of(case), run.label(case), run.task.files
    if outcome.error:
        return label, "Failed", page.notices([outcome.error])
    pictures = [page.relative_url(*run.subfolder, *picture.split("/")) for picture in _scored_rows(outcome)]
    if not pictures and OVERLAY_FILE in files:
        pictures = [page.relative_url(*run.subfolder, case.id, OVERLAY_FILE)]
    thumbnails = (
        page.tag("a", page.tag("img", src=url, alt=label, width="460", loading="lazy"), href=url) for url in pictures
    )
    keys = [key for key in _SHOWN if key in outcome.rows[0]]
    figures = page.table([_SHOWN[key] for key in keys], ([shown(row.get(key)) for key in keys] for row in outcome.rows))
    notes = page.notices(dict.fromkeys(flag["message"] for row in outcome.rows for flag in row["flags"]))
    report = page.relative_url(*run.subfolder, case.id, REPORT_FILE)
    name = page.tag("a", label, href=report) if REPORT_FILE in files else label
    return name, page.tag("div", *thumbnails, style="width: 460px"), page.tag("div", figures, notes)
