"""What a batch does with one scan, and the rows that it reads from the result."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from petseg.base.errors import InputError
from petseg.base.grid import Grid
from petseg.base.volume import Volume
from petseg.files.case_list import Case
from petseg.files.images import read_image
from petseg.files.result_json import read_result
from petseg.lesion.findings import Findings
from petseg.lesion.settings import Settings
from petseg.measures.overlap import Overlap, measure_overlap
from petseg.thorax.settings import METHODS as HEART_METHODS
from petseg.workflows.figures import FIGURE_CELLS, figure_cells
from petseg.workflows.findings_folder import load_findings
from petseg.workflows.marks import Marks, segment_file
from petseg.workflows.reading import read_volume

Cells = dict[str, Any]
TRUTH_COLUMNS = tuple(each.name for each in fields(Overlap))
_TOTALS = {"mtv_ml": "total_mtv_ml", "tlg": "total_tlg", "dmax_mm": "dmax_mm"}


class Task(ABC):
    needs_boxes: ClassVar[bool]
    columns: ClassVar[tuple[str, ...]]

    @abstractmethod
    def run(self, case: Case, folder: Path) -> None:
        """Write the case's result, over any earlier one."""

    @abstractmethod
    def rows(self, case: Case, folder: Path) -> list[Cells]:
        """Return the stored result's cells for each of the case's rows, with its `flags` as a list."""


@dataclass(frozen=True)
class LesionTask(Task):
    settings: Settings = field(default_factory=Settings)
    needs_boxes = True
    columns = ("label", "method", "contour_rule", "metabolic_rule", "edited", "units", *FIGURE_CELLS, *_TOTALS.values())

    def run(self, case: Case, folder: Path) -> None:
        marks = Marks(case.boxes, case.names)
        segment_file(case.image, marks, self.settings, folder, reading=dict(case.reading), overwrite=True)

    def rows(self, case: Case, folder: Path) -> list[Cells]:
        stored = read_result(folder, "lesion")
        items = sorted(stored["lesions"] + stored["empty_boxes"], key=lambda item: item["box_number"])
        scan = {"units": stored["units"]} | {column: stored["totals"][key] for key, column in _TOTALS.items()}
        rows = [
            {column: item.get(column) for column in self.columns}
            | figure_cells({"volume_ml": 0.0, "mtv_ml": 0.0, "tlg": 0.0} | item)
            | scan
            | {"flags": item["flags"] + [flag for flag in stored["flags"] if flag not in item["flags"]]}
            for item in items
        ]
        if any(case.truths):
            scores = self._scores(case, load_findings(folder))
            rows = [row | score for row, score in zip(rows, scores, strict=True)]
        return rows or [scan | {"flags": stored["flags"]}]

    @staticmethod
    def _scores(case: Case, findings: Findings) -> list[Cells]:
        """Score together the lesions whose rows name one truth file."""
        truths = case.truths
        if len(truths) != len(findings.answers):  # A review added or removed lesions.
            truths = (truths[0] if len(set(truths)) == 1 else None,) * len(findings.answers)
        scores: dict[Path | None, Cells] = {None: {}}
        for truth in filter(None, set(truths)):
            mask = np.zeros(findings.grid.shape, bool)
            for answer in (each for each, own in zip(findings.answers, truths, strict=True) if own == truth):
                mask[answer.contour.window] |= answer.contour.voxels
            scores[truth] = _score(mask, findings.grid, truth)
        return [scores[truth] for truth in truths]


@dataclass(frozen=True)
class HeartTask(Task):
    method: str = "auto"
    needs_boxes = False
    columns = ("method", "volume_ml")

    def __post_init__(self) -> None:
        if self.method not in HEART_METHODS:
            raise InputError(f"There is no heart method {self.method!r}; choose from {', '.join(HEART_METHODS)}.")

    def run(self, case: Case, folder: Path) -> None:
        from petseg.workflows.heart import save_heart, segment_heart

        volume = read_volume(case.image, prefer="transmission", **dict(case.reading))
        save_heart(segment_heart(volume, self.method), folder, overwrite=True)

    def rows(self, case: Case, folder: Path) -> list[Cells]:
        stored = read_result(folder, "heart")
        row = {"method": self.method, "volume_ml": stored["heart"]["volume_ml"], "flags": stored["flags"]}
        mask = read_image(folder / "heart.nii.gz") if any(case.truths) else None
        return [row | (_score(mask.voxels > 0, mask.grid, truth) if mask and truth else {}) for truth in case.truths]


def _score(mask: np.ndarray, grid: Grid, truth_path: Path) -> Cells:
    truth = read_image(truth_path)
    if not (isinstance(truth, Volume) and truth.grid.upright.grid.matches(grid.upright.grid)):
        raise InputError(f"The truth {truth_path} is not on the grid of the image.")
    return asdict(measure_overlap(grid.upright.apply(mask), truth.upright().voxels > 0, grid.upright.grid))
