"""A read as a folder of files, and back. docs/formats.md describes them."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from petseg.base.block import Block
from petseg.base.box import as_point
from petseg.base.errors import Flag, InputError
from petseg.base.grid import Grid
from petseg.base.progress import Progress, no_progress, tracked
from petseg.base.source import Source
from petseg.base.volume import Volume
from petseg.files.images import read_mask, write_image
from petseg.files.output import LESION_MASK_FILE, OVERLAY_FILE, REPORT_FILE, RESULT_FILE, staged_folder
from petseg.files.result_json import read_result, result_document, write_result
from petseg.files.tables import write_table
from petseg.lesion.findings import Findings, ImageFile
from petseg.lesion.result import Lesion
from petseg.measures.lean import as_sul
from petseg.measures.reference import Reference
from petseg.measures.uptake import Uptake
from petseg.workflows.figures import FIGURE_CELLS, figure_cells, figure_columns, figure_rules, lesion_figures
from petseg.workflows.findings_report import draw_findings
from petseg.workflows.lesion import side_by_side

_LABEL_FILES = {"contour": LESION_MASK_FILE, "metabolic": "metabolic.nii.gz", "chain_contour": "chain.nii.gz"}
_MAP_FILES = {"levels": "levels.nii.gz", "confidence": "confidence.nii.gz"}
METHODS_FILE = "methods.csv"
FINDINGS_FILES = (RESULT_FILE, *_LABEL_FILES.values(), *_MAP_FILES.values(), OVERLAY_FILE, REPORT_FILE, METHODS_FILE)


def save_findings(
    volume: Volume,
    findings: Findings,
    folder: str | Path,
    *,
    overwrite: bool = False,
    identity: Mapping[str, str] | None = None,
    compare_methods: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Write the masks, `result.json`, the overlay and the report.

    `identity` adds lines to the report's head. `compare_methods` adds a table of every method on every box.
    """
    with staged_folder(Path(folder), overwrite=overwrite, replaces=FINDINGS_FILES) as scratch:
        progress(0, "Writing masks")
        _write_masks(findings, scratch)
        overlay, report = draw_findings(volume, findings, identity, progress)
        overlay.save(scratch / OVERLAY_FILE, compress_level=1)
        (scratch / REPORT_FILE).write_text(report, encoding="utf-8")
        if compare_methods:
            _write_methods(volume, findings, scratch / METHODS_FILE, progress)
        write_result(scratch, findings_document(findings))


def _write_masks(findings: Findings, folder: Path) -> None:
    for region, name in _LABEL_FILES.items():
        if region != "chain_contour" or any(lesion.chain_contour for lesion in findings.lesions):
            write_image(Volume(findings.labels(region), findings.grid), folder / name)
    for kind, name in _MAP_FILES.items():
        if blocks := [block for answer in findings.answers if (block := getattr(answer, kind)) is not None]:
            highest = np.zeros(findings.grid.shape, blocks[0].voxels.dtype)
            for block in blocks:
                np.maximum(highest[block.window], block.voxels, out=highest[block.window])
            write_image(Volume(highest, findings.grid), folder / name)


def _write_methods(volume: Volume, findings: Findings, path: Path, progress: Progress) -> None:
    rows = []
    for number, answer in enumerate(tracked(findings.answers, progress, "Comparing methods"), 1):
        for method, result in side_by_side(volume, answer.request).items():
            row = {"box": number, "name": answer.request.name, "method": method, "units": findings.unit}
            if isinstance(result, InputError):
                rows.append(row | {"notes": str(result)})
            else:
                notes = " ".join(flag.message for flag in result.flags)
                rows.append(row | figure_cells(lesion_figures(result)) | {"rule": result.contour_rule, "notes": notes})
    write_table(path, ["box", "name", "method", "rule", "units", *FIGURE_CELLS, "notes"], rows)


def findings_document(findings: Findings) -> dict[str, Any]:
    items = [
        lesion_figures(answer) | {"rules": figure_rules(answer), "box_number": number} | answer.to_dict()
        for number, answer in enumerate(findings.answers, 1)
    ]
    found = [item for item, answer in zip(items, findings.answers, strict=True) if answer.found]
    references = {
        kind: asdict(each)
        | {f"sul_{key}": as_sul(getattr(each, key), findings.unit, findings.source) for key in ("mean", "sd", "peak")}
        for kind, each in findings.references.items()
    }
    return result_document(
        "lesion",
        findings.unit,
        findings.source,
        findings.flags,
        method=", ".join(dict.fromkeys(answer.method for answer in findings.answers)),
        figure_units={column.key: column.unit for column in figure_columns(findings.unit)},
        lesions=[{"label": label} | item for label, item in enumerate(found, 1)],
        empty_boxes=[item for item, answer in zip(items, findings.answers, strict=True) if not answer.found],
        totals=asdict(findings.totals),
        references=references,
        image=findings.image and asdict(findings.image),
        grid={"shape": findings.grid.shape, "ijk_to_lps": findings.grid.ijk_to_lps},
    )


def load_findings(folder: str | Path) -> Findings:
    """Read back what `save_findings` wrote: the requests, both regions and the figures. The maps stay on disk."""
    folder = Path(folder)
    stored = read_result(folder, "lesion")
    try:
        grid = Grid(tuple(stored["grid"]["shape"]), np.array(stored["grid"]["ijk_to_lps"]))
        unit, source = stored["units"], Source(**_fields(Source, stored["source"]))
        regions = [_labelled_blocks(folder / _LABEL_FILES[region], grid) for region in ("contour", "metabolic")]
        if set().union(*regions) - {0, *(item["label"] for item in stored["lesions"])}:
            raise stale_masks(folder)
        answers = tuple(_stored_lesion(item, regions, unit, source, folder) for item in stored_answers(stored))
        references = {
            kind: replace(Reference(**_fields(Reference, each)), center_lps=as_point(each["center_lps"]))
            for kind, each in stored["references"].items()
        }
        image = stored["image"] and ImageFile(**stored["image"])
        return Findings(grid, unit, source, answers, references, tuple(Flag(**flag) for flag in stored["flags"]), image)
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise InputError(f"{folder / RESULT_FILE} is damaged.") from error


def stored_answers(stored: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a result's item for each box, in order, whether it held a lesion or not."""
    return sorted(stored["lesions"] + stored["empty_boxes"], key=lambda item: item["box_number"])


def stale_masks(folder: Path) -> InputError:
    return InputError(f"The masks in {folder} were changed after {RESULT_FILE} was written, so its figures are stale.")


def _labelled_blocks(path: Path, grid: Grid) -> dict[int, Block]:
    """Return each label's block. Label 0 stands for an empty one."""
    if not (labels := read_mask(path).ordered_as(grid)).grid.matches(grid):
        raise InputError(f"{path} is no longer on the grid of its result.")
    windows = ndimage.find_objects(labels.voxels.astype(np.uint8, copy=False))
    blocks = {label: Block(labels.voxels[part] == label, part, grid) for label, part in enumerate(windows, 1) if part}
    return blocks | {0: Block.empty(grid)}


def _stored_lesion(item: dict, regions: list[dict[int, Block]], unit: str, source: Source, folder: Path) -> Lesion:
    contour, metabolic = (blocks.get(item.get("label", 0), blocks[0]) for blocks in regions)
    uptake = Uptake(**_fields(Uptake, item)) if "label" in item else None
    if uptake and not (
        np.allclose([contour.volume_ml, metabolic.volume_ml], [uptake.volume_ml, uptake.mtv_ml])
        and np.allclose(contour.points_lps().mean(axis=0), item["centroid_lps"], atol=0.01)
    ):
        raise stale_masks(folder)
    return Lesion.from_dict(item, contour, metabolic, uptake, unit, source)


def _fields(kind: type, stored: dict) -> dict[str, Any]:
    """Return a dataclass's fields, or raise `TypeError` if a stored one is not of its type."""
    values = {each.name: stored[each.name] for each in fields(kind)}
    for each in fields(kind):
        value = values[each.name]
        if each.name != "center_lps" and not isinstance(float(value) if type(value) is int else value, each.type):  # type: ignore[arg-type]
            raise TypeError(each.name)
    return values
