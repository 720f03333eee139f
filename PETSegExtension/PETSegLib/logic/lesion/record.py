"""A method's answer as text in its segment's tag. The segment itself may then be edited freely."""

import base64
import json
import math
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from petseg.base.block import Block
from petseg.base.errors import Flag
from petseg.base.grid import Grid
from petseg.base.volume import Volume
from petseg.lesion.result import Lesion
from petseg.lesion.settings import METHODS
from petseg.workflows.lesion import restored
from PETSegLib.logic.state import FORMAT_VERSION, refuse_later

SUV_CHANGED = Flag("suv_changed", "The scan's SUVs have changed since this threshold was applied: redo the lesion.")


def to_record(lesion: Lesion) -> str:
    grid = lesion.contour.grid
    record = {
        "format_version": FORMAT_VERSION,
        "lesion": lesion.to_dict() | {"name": ""},  # The segment has the name.
        "contour": _packed(lesion.contour),
        "metabolic": _packed(lesion.metabolic),
        "max": lesion.uptake and lesion.uptake.max,
        "shape": grid.shape,
        "ijk_to_lps": grid.ijk_to_lps.tolist(),
    }
    return json.dumps(record).replace("|", "\\u007c")  # In a saved segmentation that sign ends a tag.


def from_record(text: str, scan: Volume) -> Lesion | None:
    """Return the method's answer measured on the scan as it now is, or None if it was not made on these voxels."""
    record = json.loads(text or "{}")
    refuse_later(record.get("format_version", 0))
    if tuple(record.get("shape", ())) != scan.grid.shape:
        return None
    lesion = restored(scan, record["lesion"], *(_unpacked(record[key], scan.grid) for key in ("contour", "metabolic")))
    if not np.allclose(record["ijk_to_lps"], scan.grid.ijk_to_lps):  # A transform was hardened.
        moved = scan.grid.ijk_to_lps @ np.linalg.inv(record["ijk_to_lps"])
        lesion = replace(lesion, request=lesion.request.transformed(moved))
    rescaled = lesion.uptake and not math.isclose(lesion.uptake.max, record["max"], rel_tol=1e-3)
    if rescaled and METHODS[lesion.request.settings.method].needs_suv:
        lesion = replace(lesion, flags=(*lesion.flags, SUV_CHANGED))
    return lesion


def _packed(region: Block) -> dict[str, Any]:
    bits = base64.b64encode(zlib.compress(np.packbits(region.voxels).tobytes())).decode()
    return {"window": [(part.start, part.stop) for part in region.window], "bits": bits}


def _unpacked(stored: dict[str, Any], grid: Grid) -> Block:
    shape = [stop - start for start, stop in stored["window"]]
    bits = np.frombuffer(zlib.decompress(base64.b64decode(stored["bits"])), np.uint8)
    voxels = np.unpackbits(bits, count=math.prod(shape)).view(bool).reshape(shape)
    return Block(voxels, tuple(slice(*ends) for ends in stored["window"]), grid)
