"""What a batch does with one scan, and the rows that it reads from the result."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from petseg.base.box import Box
from petseg.base.errors import Flag, InputError
from petseg.base.grid import Grid
from petseg.files.case_list import Case
from petseg.files.images import read_mask
from petseg.files.output import HEART_MASK_FILE
from petseg.files.result_json import read_result
from petseg.lesion.findings import Findings
from petseg.lesion.settings import Settings
from petseg.measures.overlap import Overlap, measure_overlap
from petseg.thorax.settings import DEFAULT_METHOD, check_method
from petseg.workflows.figures import FIGURE_CELLS, figure_cells
from petseg.workflows.findings_folder import FINDINGS_FILES, load_findings, stale_masks, stored_answers
from petseg.workflows.heart import HEART_FILES, save_heart, segment_heart
from petseg.workflows.marks import Marks, segment_file
from petseg.workflows.reading import read_volume

Cells = dict[str, Any]
TRUTH_COLUMNS = tuple(each.name for each in fields(Overlap))
LISTED_ROW = "listed_row"  # Which of the case's rows a result's row answers, or None.
NOT_SCORED = "not_scored"
_TOTALS = {"mtv_ml": "total_mtv_ml", "tlg": "total_tlg", "dmax_mm": "dmax_mm"}


class Task(ABC):
    needs_boxes: ClassVar[bool]
    columns: ClassVar[tuple[str, ...]]
    files: ClassVar[tuple[str, ...]]

    @abstractmethod
    def run(self, case: Case, folder: Path) -> None:
        """Write the case's result, over any earlier one."""

    @abstractmethod
    def refuse_stale(self, folder: Path) -> None:
        """Refuse a stored result whose mask another program has changed since."""

    @abstractmethod
    def rows(self, case: Case, folder: Path) -> list[Cells]:
        """Return the stored result's rows, each with its `LISTED_ROW`, and its `flags` as a list."""


@dataclass(frozen=True)
class LesionTask(Task):
    settings: Settings = field(default_factory=Settings)
    needs_boxes = True
    files = FINDINGS_FILES
    columns = (
        "lesion",
        "lesion_label",
        "method",
        "contour_rule",
        "metabolic_rule",
        "edited",
        "units",
        *FIGURE_CELLS,
        *_TOTALS.values(),
    )

    def run(self, case: Case, folder: Path) -> None:
        marks = Marks(case.boxes, case.names)
        segment_file(case.image, marks, self.settings, folder, reading=dict(case.reading), overwrite=True)

    def refuse_stale(self, folder: Path) -> None:
        load_findings(folder)

    def rows(self, case: Case, folder: Path) -> list[Cells]:
        stored = read_result(folder, "lesion")
        items = stored_answers(stored)
        scan = {"units": stored["units"]} | {column: stored["totals"][key] for key, column in _TOTALS.items()}
        # A review may have moved, added or removed lesions; only a box that is still the list's keeps its row.
        boxes, places = [Box(**item["box"]) for item in items], list[int | None]()
        for box in boxes:
            same = (
                index for index, each in enumerate(case.boxes) if np.allclose(each.corners(), box.corners(), atol=0.01)
            )
            places.append(next((index for index in same if index not in places), None))
        rows = [
            {column: item.get(column) for column in self.columns}
            | figure_cells({"volume_ml": 0.0, "mtv_ml": 0.0, "tlg": 0.0} | item)
            | scan
            | {"lesion": item["name"], "lesion_label": item.get("label"), LISTED_ROW: place}
            | {"flags": item["flags"] + [flag for flag in stored["flags"] if flag not in item["flags"]]}
            for item, place in zip(items, places, strict=True)
        ]
        shared = case.truths[0] if len(set(case.truths)) == 1 else None
        truths = [shared if place is None else case.truths[place] for place in places]
        if any(truths):
            rows = self._scored(rows, truths, load_findings(folder))
        return rows or [scan | {"flags": stored["flags"], LISTED_ROW: None}]

    @staticmethod
    def _scored(rows: list[Cells], truths: list[Path | None], findings: Findings) -> list[Cells]:
        """Score together the lesions whose rows name one truth file."""
        scores: dict[Path | None, Cells | Flag] = {None: {}}
        for truth in filter(None, set(truths)):
            mask = np.zeros(findings.grid.shape, bool)
            for answer in (each for each, own in zip(findings.answers, truths, strict=True) if own == truth):
                mask[answer.contour.window] |= answer.contour.voxels
            scores[truth] = _score(mask, findings.grid, truth)
        return [_with_score(row, scores[truth]) for row, truth in zip(rows, truths, strict=True)]


@dataclass(frozen=True)
class HeartTask(Task):
    method: str = DEFAULT_METHOD
    needs_boxes = False
    files = HEART_FILES
    columns = ("method", "volume_ml")

    def __post_init__(self) -> None:
        check_method(self.method)

    def run(self, case: Case, folder: Path) -> None:
        volume = read_volume(case.image, prefer="transmission", **dict(case.reading))
        save_heart(segment_heart(volume, self.method), folder, overwrite=True)

    def refuse_stale(self, folder: Path) -> None:
        mask, stored = read_mask(folder / HEART_MASK_FILE), read_result(folder, "heart")["heart"]
        if not np.isclose(np.count_nonzero(mask.voxels) * mask.grid.voxel_ml, stored["volume_ml"], 1e-4):
            raise stale_masks(folder)

    def rows(self, case: Case, folder: Path) -> list[Cells]:
        stored = read_result(folder, "heart")
        row = {"method": self.method, "volume_ml": stored["heart"]["volume_ml"], "flags": stored["flags"]}
        mask = read_mask(folder / HEART_MASK_FILE) if any(case.truths) else None
        scores = (_score(mask.voxels > 0, mask.grid, truth) if mask and truth else {} for truth in case.truths)
        return [_with_score(row | {LISTED_ROW: place}, score) for place, score in enumerate(scores)]


def _score(mask: np.ndarray, grid: Grid, truth_path: Path) -> Cells | Flag:
    try:
        if not (truth := read_mask(truth_path).ordered_as(grid)).grid.matches(grid):
            raise InputError(f"The truth {truth_path} is not on the grid of the image.")
        return asdict(measure_overlap(mask, truth.voxels > 0, grid))
    except InputError as error:
        return Flag(NOT_SCORED, str(error))


def _with_score(row: Cells, score: Cells | Flag) -> Cells:
    return row | ({"flags": [*row["flags"], asdict(score)]} if isinstance(score, Flag) else score)
