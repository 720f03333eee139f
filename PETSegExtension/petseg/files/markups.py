"""Boxes and points from Slicer's markups files (.mrk.json)."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from petseg.base.box import Box, Point, as_point, to_lps
from petseg.base.errors import InputError


def read_markups(path: Path) -> list[tuple[str, Box | Point]]:
    """Return the name and place, in LPS millimetres, of each box and each point of a point list."""
    try:
        marks = [mark for markup in json.loads(path.read_bytes())["markups"] for mark in _marks(markup, path)]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is not a Slicer markups file (.mrk.json), or is damaged.") from error
    if not marks:
        raise InputError(f"{path} holds no box and no point.")
    return marks


def _marks(markup: dict[str, Any], path: Path) -> Iterator[tuple[str, Box | Point]]:
    unit = markup.get("coordinateUnits", "mm")
    if (unit if isinstance(unit, str) else unit[0]) != "mm":
        raise InputError(f"{path} is not in millimetres.")
    ras = {"LPS": False, "RAS": True}[markup.get("coordinateSystem", "LPS")]
    if markup["type"] == "ROI":
        if markup.get("insideOut"):
            raise InputError(f"{path} holds a box that is turned inside out.")
        axes = to_lps(np.reshape(markup.get("orientation", np.eye(3)), (3, 3)).T, ras)  # Its columns are the axes.
        yield str(markup.get("name", "")), Box(as_point(to_lps(markup["center"], ras)), markup["size"], tuple(axes))
    elif markup["type"] == "Fiducial":
        for point in markup.get("controlPoints", []):
            if point.get("positionStatus", "defined") == "defined":
                yield str(point.get("label", "")), as_point(to_lps(point["position"], ras))
    else:
        raise InputError(f"{path} holds a {markup['type']}, but only boxes (ROI) and point lists mark lesions.")
