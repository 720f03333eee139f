"""The case list of a batch: one row for each lesion, or for each scan where there is no mark."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from petseg.base.box import Box, Point, as_point, to_lps
from petseg.base.errors import InputError
from petseg.base.limits import refuse_past
from petseg.base.reading_options import RANGES, ReadingOptions, option_of
from petseg.files.output import staged_file
from petseg.files.tables import FileTable, Row, column_key, read_table, write_table
from petseg.files.workbooks import is_workbook

MAX_ROWS = 100_000
CORNERS = ("x0", "y0", "z0", "x1", "y1", "z1")
CLICK = ("px", "py", "pz")
REFERENCES = {kind: tuple(f"{kind}_{letter}" for letter in "xyz") for kind in ("liver", "blood_pool")}
AXES = tuple(f"axis{number}_{letter}" for number in (1, 2, 3) for letter in "xyz")
"""Optional. The directions of a turned box, whose corners are then those before it was turned about its centre."""
READING = {f"read_{each.name}": each.name for each in fields(ReadingOptions)}
READING |= {f"read_{column_key(option_of(name))}": name for name in READING.values()}
"""The reading option that each column sets. A column may be named as in Python or as on the command line."""
_NUMERIC_READING = tuple(column for column, name in READING.items() if name in ("frame", *RANGES))
_NUMERIC = (*CORNERS, *AXES, *CLICK, *chain(*REFERENCES.values()), *_NUMERIC_READING)
# What any of Windows, macOS and Linux refuses in a folder's name, reads as a path, or hides.
_UNSAFE_ID = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.|\.$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)
_LONGEST_ID_BYTES = 200


@dataclass(frozen=True)
class ContourFile:
    path: Path
    rois: tuple[str, ...] = ()
    """The structure that is meant, if the list names one."""


@dataclass(frozen=True)
class Case:
    """The rows that share an id. A case with a `problem` cannot be run, and holds nothing else."""

    id: str
    rows: list[Row]
    problem: str = ""
    image: Path = Path()
    reading: tuple[tuple[str, Any], ...] = ()
    places: tuple[Box | Point, ...] = ()
    """Each row's box or click. Empty if the rows give `masks` instead."""
    masks: tuple[ContourFile, ...] = ()
    references: tuple[tuple[str, Point], ...] = ()
    names: tuple[str, ...] = ()
    truths: tuple[ContourFile | None, ...] = ()


def read_cases(path: Path, *, with_marks: bool, ras: bool = False) -> tuple[list[Case], dict[str, str]]:
    """Return the cases in their order, and the columns' titles by key."""
    table = read_table(path, ("id", "image"), _NUMERIC)
    if with_marks:
        _check_mark_columns(table)
    if ras and not table.titles.keys() & {*CORNERS, *CLICK, *chain(*REFERENCES.values())}:
        raise InputError(f"{table.name} has no coordinates to read as RAS.", "--ras")
    _check_reading_columns(table)
    return grouped_cases(table, lambda rows: _case(table, rows, path.absolute().parent, with_marks, ras)), table.titles


def _check_reading_columns(table: FileTable) -> None:
    columns = [key for key in table.titles if key.startswith("read_")]
    for column in columns:
        if column not in READING:
            known = ", ".join(f"read_{each.name}" for each in fields(ReadingOptions))
            raise InputError(f"{table.name} has a column {table.titles[column]}, which is none of {known}; rename it.")
        if len(same := [table.titles[key] for key in columns if READING.get(key) == READING[column]]) > 1:
            raise InputError(f"The columns {' and '.join(same)} of {table.name} mean the same; keep one.")


def _check_mark_columns(table: FileTable) -> None:
    for columns in (CORNERS, CLICK, *REFERENCES.values()):
        if 0 < len(missing := [column for column in columns if column not in table.titles]) < len(columns):
            raise InputError(f"{table.name} has no column named {', '.join(missing)}.")
    if not {CORNERS[0], CLICK[0], "mask"} & table.titles.keys():
        box, click = ", ".join(CORNERS), ", ".join(CLICK)
        raise InputError(f"{table.name} has no column named {box} for a box, {click} for a click, or mask.")


def grouped_cases(table: FileTable, case_of: Callable[[list[Row]], Case]) -> list[Case]:
    """Return a case for the rows of each id. Where the id or `case_of` is refused, the case has that `problem`."""
    refuse_past(MAX_ROWS, len(table.rows), table.name, "rows")
    if not table.rows:
        raise InputError(f"{table.name} lists no case.")
    rows_of: dict[str, list[Row]] = {}
    for row in table.rows:
        rows_of.setdefault(_composed(row.cells["id"]), []).append(row)
    cases, spelling = [], dict[str, str]()
    for case_id, rows in rows_of.items():
        try:
            if (first := spelling.setdefault(case_id.casefold(), case_id)) != case_id:
                raise InputError(
                    f"The ids {first} and {case_id} differ only in letter case, so they would share a folder."
                )
            if not case_id:
                raise InputError(f"Line {rows[0].line} of {table.name} has no id.")
            check_id(rows[0].cells["id"])
            cases.append(case_of(rows))
        except InputError as error:
            cases.append(Case(case_id, rows, problem=str(error)))
    return cases


def beside_list(folder: Path, text: str) -> Path:
    return folder / text.replace("\\", "/")  # A list typed on Windows works everywhere.


def _composed(case_id: str) -> str:
    """An accent has two encodings, which look alike and name one folder on macOS."""
    return unicodedata.normalize("NFC", case_id)


def _case(table: FileTable, rows: list[Row], folder: Path, with_marks: bool, ras: bool) -> Case:
    first, case_id = rows[0], rows[0].cells["id"]
    for column in ("image", *READING):
        if len({row.cells.get(column) for row in rows}) > 1:
            raise InputError(f"The rows of {case_id} differ in {column}, but rows that share an id are of one scan.")
    if not first.cells["image"]:
        raise InputError(f"Line {first.line} of {table.name} names no image.")
    reading = {
        name: table.number(first, column) if column in _NUMERIC_READING else first.cells[column]
        for column, name in READING.items()
        if first.cells.get(column)
    }
    if "frame" in reading:
        if reading["frame"] != int(reading["frame"]):
            raise InputError(f"Line {first.line} of {table.name} has a read_frame that is not a whole number.")
        reading["frame"] = int(reading["frame"])
    marks = [_mark(table, row, folder, ras) for row in rows] if with_marks else []
    masks = tuple(mark for mark in marks if isinstance(mark, ContourFile))
    if 0 < len(masks) < len(marks):
        raise InputError(f"The rows of {case_id} mix masks with boxes or clicks; give each kind an id of its own.")
    if len({bool(mask.rois) for mask in masks}) > 1:
        raise InputError(f"Only some rows of {case_id} name a structure under mask_roi; name one in each, or in none.")
    return Case(
        case_id,
        rows,
        image=beside_list(folder, first.cells["image"]),
        reading=tuple(reading.items()),
        places=tuple(mark for mark in marks if not isinstance(mark, ContourFile)),
        masks=masks,
        references=_references(table, rows, ras) if with_marks else (),
        names=tuple(row.cells.get("lesion_name", "") for row in rows),
        truths=tuple(_contour_file(row, "truth", folder) if row.cells.get("truth") else None for row in rows),
    )


def _mark(table: FileTable, row: Row, folder: Path, ras: bool) -> Box | Point | ContourFile:
    """Return a row's box or, if it has none, its click or else its file of contours."""
    if _is_given(row, CORNERS):
        return _box(table, row, ras)
    if _is_given(row, CLICK):
        return _point(table, row, CLICK, ras)
    if row.cells.get("mask"):
        return _contour_file(row, "mask", folder)
    raise InputError(f"Line {row.line} of {table.name} has no box, click or mask.")


def _is_given(row: Row, columns: Iterable[str]) -> bool:
    return any(row.cells.get(column) for column in columns)


def _point(table: FileTable, row: Row, columns: Iterable[str], ras: bool) -> Point:
    return as_point(to_lps([table.number(row, column) for column in columns], ras))


def _contour_file(row: Row, column: str, folder: Path) -> ContourFile:
    roi = row.cells.get(f"{column}_roi")
    return ContourFile(beside_list(folder, row.cells[column]), (roi,) if roi else ())


def _references(table: FileTable, rows: list[Row], ras: bool) -> tuple[tuple[str, Point], ...]:
    """Return the centres of the reference regions, which any of a scan's rows may give."""
    centers = []
    for kind, columns in REFERENCES.items():
        if len(given := {_point(table, row, columns, ras) for row in rows if _is_given(row, columns)}) > 1:
            raise InputError(f"The rows of {rows[0].cells['id']} differ in {', '.join(columns)}, but are of one scan.")
        centers += [(kind, center) for center in given]
    return tuple(centers)


def check_id(case_id: str) -> None:
    if not case_id or _UNSAFE_ID.search(case_id) or len(case_id.encode()) > _LONGEST_ID_BYTES:
        raise InputError(f"The id {case_id!r} cannot name a folder; use letters, digits, spaces, - and _.")


def _box(table: FileTable, row: Row, ras: bool) -> Box:
    box = Box.from_corners(*to_lps(np.reshape([table.number(row, column) for column in CORNERS], (2, 3)), ras))
    if not any(row.cells.get(column) for column in AXES):
        return box
    if missing := [column for column in AXES if column not in row.cells]:
        raise InputError(f"{table.name} has no column named {missing[0]}.")
    return Box(
        box.center, box.size_mm, tuple(to_lps(np.reshape([table.number(row, key) for key in AXES], (3, 3)), ras))
    )


def box_cells(box: Box) -> dict[str, float]:
    half = np.array(box.size_mm) / 2
    cells = dict(zip(CORNERS, np.concatenate([box.center - half, box.center + half]).round(4).tolist(), strict=True))
    if not np.allclose(np.abs(box.axes), np.eye(3)):
        cells |= dict(zip(AXES, np.ravel(box.axes).round(8).tolist(), strict=True))
    return cells


def save_boxes(path: Path, case_id: str, image: Path, named_boxes: Iterable[tuple[str, Box]], reading: dict) -> None:
    """Put a scan's boxes in a case list, new or not. They replace its rows of that id; other rows stay."""
    check_id(case_id := case_id.strip())
    if is_workbook(path):
        raise InputError(f"PETSeg adds boxes only to a CSV list, and {path.name} is a workbook.")
    scan = {"id": case_id, "image": str(image.absolute())} | {f"read_{name}": value for name, value in reading.items()}
    rows = [scan | box_cells(box) | {"lesion_name": name} for name, box in named_boxes]
    titles = {key: key for key in ("id", "image", *CORNERS)}
    if path.exists():
        table = read_table(path, ("id", "image"), _NUMERIC)
        titles, others, replaced = (
            table.titles | {key: key for key in titles if key not in table.titles},
            list[dict](),
            dict[str, str](),
        )
        for row in table.rows:
            numbers = {key: table.number(row, key) for key in _NUMERIC if row.cells.get(key)}
            if _composed(row.cells["id"]) == _composed(case_id):
                replaced = replaced or {key: cell for key, cell in row.cells.items() if key not in (*AXES, *READING)}
            else:
                others.append(row.cells | numbers)
        rows = others + [replaced | row for row in rows]
    titles = titles | {key: key for row in rows for key in row if key not in titles}
    with staged_file(path, overwrite=True) as scratch:
        write_table(scratch, list(titles.values()), ({titles[key]: cell for key, cell in row.items()} for row in rows))
