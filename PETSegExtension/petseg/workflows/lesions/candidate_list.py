"""The folder that `find` writes, and accepting rows of its list. docs/formats.md describes the list."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from petseg.base.block import Block
from petseg.base.box import Box, Point, as_point
from petseg.base.errors import InputError
from petseg.base.limits import refuse_past
from petseg.base.volume import Volume
from petseg.files.case_list import CORNERS, box_cells
from petseg.files.images import write_image
from petseg.files.output import staged_folder
from petseg.files.tables import FileTable, Row, read_table, write_table
from petseg.lesion.candidates import Candidate, candidates_around, level_of
from petseg.lesion.findings import MAX_LESIONS
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import FIND_SUV, Settings
from petseg.lesion.whole_candidate import candidate_region, organ_picked
from petseg.reports.overlay import RED, VIOLET, Outline
from petseg.workflows.lesions.candidates import candidate_request, counts_unseen
from petseg.workflows.lesions.pictures import body_picture
from petseg.workflows.organs.naming import SET_ASIDE, name_organs

LIST_FILE, PICTURE_FILE, ORGANS_FILE = "candidates.csv", "candidates.png", "organs.nii.gz"
_SAME_REGION = 2  # Other weights move an organ's edge, but do not double its volume.
_HOTTEST = ("x", "y", "z")
_FIRST_COLUMNS = ("number", "max", "units", "volume_ml", *_HOTTEST, *CORNERS)
_LATER_COLUMNS = ("normal", "place", "level", "connected_ml")  # A list from 0.2.0 lacks these.


def save_candidates(
    volume: Volume, candidates: Sequence[Candidate], folder: str | Path, *, overwrite: bool = False
) -> None:
    """Write `candidates.csv`, a MIP that shows its numbers, and the normal organs as `organs.nii.gz`.

    Parameters
    ----------
    volume, candidates
        The scan, and what `find_lesions` returned for it.
    folder
        Made if need be. All files arrive or none does.
    overwrite
        Allows replacing an earlier list.
    """
    rows = [
        {"number": number, "max": each.max, "units": volume.unit, "volume_ml": each.region.volume_ml}
        | dict(zip(_HOTTEST, each.hottest_lps, strict=True))
        | box_cells(each.box)
        | {column: getattr(each, column) for column in _LATER_COLUMNS}
        for number, each in enumerate(candidates, 1)
    ]
    outlines = [Outline(each.region, VIOLET, SET_ASIDE) for each in candidates if each.normal]
    outlines += [Outline(each.region, RED, "Candidates") for each in candidates if not each.normal]
    marks = {f"{number} {each.normal}".strip(): each.hottest_lps for number, each in enumerate(candidates, 1)}
    with staged_folder(Path(folder), overwrite=overwrite) as scratch:
        write_table(scratch / LIST_FILE, [*_FIRST_COLUMNS, *_LATER_COLUMNS], rows)
        body_picture(volume, outlines, marks).save(scratch / PICTURE_FILE, compress_level=1)
        write_image(Volume(name_organs(volume).labels.full().astype(np.uint8), volume.grid), scratch / ORGANS_FILE)


@dataclass(frozen=True)
class _Listed:
    number: int
    box: Box
    hottest_lps: Point
    level: float | None
    normal: str
    connected_ml: float
    is_outdated: bool = False
    """It was listed as a small part of what is now named as one organ, so accepting it would count all of that."""


def accepted_requests(
    volume: Volume, path: Path, numbers: Collection[int] | None, settings: Settings, preset: str | None = None
) -> tuple[list[LesionRequest], float | None]:
    """Return requests for the numbered rows of a saved list, or for all that count unseen; and the list's level."""
    required = [column for column in _FIRST_COLUMNS if column != "units"]
    table = read_table(path / LIST_FILE if path.is_dir() else path, required, [*required, "level", "connected_ml"])
    organs = name_organs(volume).labels
    listed = [each for row in table.rows for each in _listed(volume, organs, table, row)]
    if missing := sorted(set(numbers or ()) - {each.number for each in listed}):
        raise InputError(f"{table.name} has no candidate {missing[0]}.")
    has_level = "level" in table.titles
    if numbers is None:
        accepted = [
            each
            for each in listed
            if not each.is_outdated
            and counts_unseen(
                each.normal, each.connected_ml, each.level if has_level and each.level else FIND_SUV, preset
            )
        ]
    else:
        accepted = [each for each in listed if each.number in numbers]
    if outdated := [each.number for each in accepted if each.is_outdated]:
        raise InputError(
            f"Candidate {outdated[0]} of {table.name} is now taken for part of a normal organ. "
            "Make the list again, or mark that spot with a point."
        )
    refuse_past(MAX_LESIONS, len(accepted), "The scan", "accepted candidates")
    requests = [candidate_request(each.box, each.hottest_lps, each.level, settings) for each in accepted]
    return requests, min((each.level for each in listed if each.level), default=None)


def _listed(volume: Volume, organs: Block, table: FileTable, row: Row) -> list[_Listed]:
    """Return a row's candidate. A row from 0.2.0 is a whole connected region, which is parted here."""

    def point(columns: Sequence[str]) -> Point:
        return as_point([table.number(row, column) for column in columns])

    number, hottest = int(table.number(row, "number")), point(_HOTTEST)
    box = Box.from_corners(point(CORNERS[:3]), point(CORNERS[3:]))
    index = tuple(volume.grid.index_of(hottest).round().astype(int))
    if not (
        volume.grid.contains(hottest) and math.isclose(volume.voxels[index], table.number(row, "max"), rel_tol=0.01)
    ):
        raise InputError(f"{table.name} was made on another scan, or on this one in another unit.")
    if {"level", "connected_ml"} <= table.titles.keys():
        level, connected_ml = table.number(row, "level"), table.number(row, "connected_ml")
        is_outdated = _organ_ml(volume, organs, hottest, level) > _SAME_REGION * table.number(row, "volume_ml")
        return [_Listed(number, box, hottest, level, row.cells.get("normal", ""), connected_ml, is_outdated)]
    connected_ml = table.number(row, "volume_ml")
    parts = candidates_around(volume, level_of(volume, box, hottest, connected_ml), [hottest], organs)
    if not parts:
        return [_Listed(number, box, hottest, None, "normal", connected_ml)]
    return [_Listed(number, each.box, each.hottest_lps, each.level, "", connected_ml) for each in parts]


def _organ_ml(volume: Volume, organs: Block, point: Point, level: float) -> float:
    """Return the volume, at or above a level, of the normal organ that holds a point, or 0."""
    request = LesionRequest(seed=point, level=level)
    return candidate_region(volume, request, organs).volume_ml if organ_picked(request, organs) else 0
