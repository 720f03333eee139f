"""The envelope that every `result.json` shares."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import petseg
from petseg.base.errors import Flag, InputError
from petseg.base.source import Source
from petseg.files.output import RESULT_FILE

FORMAT_VERSION = 1


def result_document(kind: str, unit: str, source: Source, flags: Iterable[Flag], **content: Any) -> dict[str, Any]:
    """Return a result of a kind, such as "lesion" or "heart", ready for JSON."""
    return {
        "format_version": FORMAT_VERSION,
        "petseg_version": petseg.__version__,
        "kind": kind,
        "units": unit,
        "source": asdict(source),
        "flags": [asdict(flag) for flag in flags],
        **content,
    }


def to_json(document: Any) -> str:
    return json.dumps(document, indent=2, allow_nan=False, default=lambda value: np.asarray(value).tolist()) + "\n"


def write_result(folder: Path, document: dict[str, Any]) -> None:
    (folder / RESULT_FILE).write_text(to_json(document), encoding="utf-8")


def read_result(folder: Path, kind: str) -> dict[str, Any]:
    """Return the folder's result, or refuse one of another kind or of a later format."""
    path = folder / RESULT_FILE
    if not path.is_file():
        raise InputError(f"{folder} has no {RESULT_FILE}, so it is not a PETSeg result.")
    try:
        document = json.loads(path.read_bytes(), parse_constant=int)  # `int` refuses NaN, which we never write.
        is_later, found_kind = document["format_version"] > FORMAT_VERSION, document["kind"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or is not a PETSeg result.") from error
    if is_later:
        raise InputError(f"{path} was written by a later PETSeg; upgrade to open it.")
    if found_kind != kind:
        raise InputError(f"{folder} holds a {found_kind} result, not a {kind} result.")
    return dict(document)
