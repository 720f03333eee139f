"""A batch of lesions: from each case's boxes, clicks or contours to its rows of figures."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from petseg.base.block import Block, joined
from petseg.base.box import Box, Point
from petseg.base.errors import Flag
from petseg.files.case_list import Case, ContourFile, read_cases
from petseg.lesion.result import Lesion
from petseg.lesion.settings import Settings
from petseg.measures.reference import LABELS
from petseg.workflows.batch.scan_cells import SCAN_COLUMNS, scan_cells
from petseg.workflows.batch.task import LISTED_ROW, Cells, Task, with_cells
from petseg.workflows.batch.truths import Scoring
from petseg.workflows.contours.run import measure_file
from petseg.workflows.lesions.figures import FIGURE_CELLS, figure_cells, figures_with_shape
from petseg.workflows.lesions.folder import FINDINGS_FILES, load_findings
from petseg.workflows.lesions.marks import Marks, segment_file
from petseg.workflows.lesions.pictures import lesion_view
from petseg.workflows.lesions.stored import StoredAnswer, StoredFindings, stored_findings

_TOTALS = {"mtv_ml": "total_mtv_ml", "tlg": "total_tlg", "dmax_mm": "dmax_mm"}
_REFERENCES = {f"{kind}_{figure}": (kind, figure) for kind in LABELS for figure in ("mean", "sd")}
_SCORING = Scoring(lambda structure: structure.roi_type in ("GTV", ""), "pet")
_SAME_PLACE_MM = 0.01  # More than the rounding of a list's coordinates.


@dataclass(frozen=True)
class LesionTask(Task):
    """Makes `run_batch` segment each case's boxes and clicks with `settings`, as `petseg lesion` does.

    A case that gives a `mask` instead is measured as `petseg measure` does.

    Attributes
    ----------
    settings
        The method and its parameters. The default is `auto`.
    place_references
        Gives each case the liver and blood-pool regions that its list lacks.
    """

    settings: Settings = field(default_factory=Settings)
    place_references: bool = False
    files = FINDINGS_FILES
    columns = (
        *("lesion", "lesion_label", "mark", "method", "contour_rule", "metabolic_rule", "edited", "units"),
        *FIGURE_CELLS,
        "sd",
        *_TOTALS.values(),
        *_REFERENCES,
        *SCAN_COLUMNS,
    )

    @property
    def name(self) -> str:
        return self.settings.method

    def read_list(self, path: Path, ras: bool) -> tuple[list[Case], dict[str, str]]:
        return read_cases(path, with_marks=True, ras=ras)

    def run(self, case: Case, folder: Path) -> None:
        reading, references = dict(case.reading), dict(case.references)
        if case.masks:
            paths = list(dict.fromkeys(mask.path for mask in case.masks))
            rois = [roi for mask in case.masks for roi in mask.rois]
            measure_file(
                case.image,
                paths,
                folder,
                references=references,
                place_references=self.place_references,
                reading=reading,
                timing={},
                overwrite=False,
                rois=rois,
            )
        else:
            marks = Marks(case.places, case.names, references=references, place_references=self.place_references)
            segment_file(case.image, marks, self.settings, folder, reading=reading, overwrite=False)

    def refuse_stale(self, folder: Path) -> None:
        load_findings(folder)

    def rows(self, case: Case, folder: Path) -> list[Cells]:
        stored = stored_findings(folder)
        listed_rows = _listed_rows(case, [answer.lesion for answer in stored.answers])
        scan, scan_flags = _scan_wide_cells(stored), stored.header.flags
        rows = [
            _answer_cells(answer, scan_flags) | scan | {LISTED_ROW: listed_row}
            for answer, listed_row in zip(stored.answers, listed_rows, strict=True)
        ]
        shared = case.truths[0] if len(set(case.truths)) == 1 else None
        truths = [shared if listed_row is None else case.truths[listed_row] for listed_row in listed_rows]
        if any(truths):
            rows = _scored(case, rows, truths, folder)
        return rows or [scan | {"flags": list(map(asdict, scan_flags)), LISTED_ROW: None}]


def _listed_rows(case: Case, lesions: list[Lesion]) -> list[int | None]:
    """Return the list's row for each lesion. A review may have moved, added or removed some, which then have none."""
    if case.masks:
        names = [mask.rois[0].casefold() if mask.rois else None for mask in case.masks]
        own_names = (lesion.request.name.casefold() for lesion in lesions)
        return [names.index(name) if name in names else None for name in own_names]
    rows: list[int | None] = []
    for lesion in lesions:
        same = (index for index, place in enumerate(case.places) if _is_marked_at(lesion, place))
        rows.append(next((index for index in same if index not in rows), None))
    return rows


def _is_marked_at(lesion: Lesion, place: Box | Point) -> bool:
    if isinstance(place, Box):
        return np.allclose(place.corners(), (lesion.request.box or lesion.box).corners(), atol=_SAME_PLACE_MM)
    return lesion.request.seed is not None and np.allclose(place, lesion.request.seed, atol=_SAME_PLACE_MM)


def _scan_wide_cells(stored: StoredFindings) -> Cells:
    cells = {"units": stored.header.units} | {column: getattr(stored.totals, key) for key, column in _TOTALS.items()}
    for column, (kind, figure) in _REFERENCES.items():
        if kind in stored.references:
            cells[column] = getattr(stored.references[kind], figure)
    return cells | scan_cells(stored.header, stored.grid)


def _answer_cells(answer: StoredAnswer, scan_flags: tuple[Flag, ...]) -> Cells:
    lesion = answer.lesion
    figures = figures_with_shape(lesion, answer.shape) or {"volume_ml": 0.0, "mtv_ml": 0.0, "tlg": 0.0}
    return figure_cells(figures) | {
        "sd": figures.get("sd"),
        "lesion": lesion.request.name,
        "lesion_label": answer.label,
        "mark": "mask" if lesion.imported else "box" if lesion.request.box else "point",
        "method": lesion.method,
        "contour_rule": lesion.contour_rule,
        "metabolic_rule": lesion.metabolic_rule,
        "edited": lesion.edited,
        "flags": [asdict(flag) for flag in dict.fromkeys((*lesion.flags, *scan_flags))],
    }


def _scored(case: Case, rows: list[Cells], truths: list[ContourFile | None], folder: Path) -> list[Cells]:
    """Score together the tumours whose rows name one truth."""
    findings = load_findings(folder)
    truths = [truth if answer.is_tumour else None for truth, answer in zip(truths, findings.answers, strict=True)]
    scores: dict[ContourFile | None, Cells] = {None: {}}
    for truth in filter(None, set(truths)):
        lesions = [answer for answer, own in zip(findings.answers, truths, strict=True) if own == truth]
        contours = [lesion.contour for lesion in lesions if lesion.found]
        found = joined(contours) if contours else Block.empty(findings.grid)
        scores[truth] = _SCORING.cells(case, truth, found, findings.source, list(map(lesion_view, lesions)), folder)
    return [with_cells(row, scores[truth]) for row, truth in zip(rows, truths, strict=True)]
