"""PET lesion segmentation and heart extraction. Points are LPS millimetres; arrays are indexed [k, j, i]."""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Each name is imported on first use, so that `import petseg` costs Slicer's start and `--help` nothing.
_MODULE_OF = {
    "Axis": "flow.settings",
    "Box": "base.box",
    "Findings": "lesion.findings",
    "Grid": "base.grid",
    "HeartTask": "workflows.batch.hearts",
    "InputError": "base.errors",
    "Lesion": "lesion.result",
    "LesionRequest": "lesion.request",
    "LesionTask": "workflows.batch.lesions",
    "NormalOrgan": "organs.labels",
    "Organs": "organs.survey",
    "ReadersWord": "measures.percist",
    "ResponseTask": "workflows.batch.responses",
    "Settings": "lesion.settings",
    "Structure": "base.structure",
    "Volume": "base.volume",
    "accept_all": "workflows.lesions.candidates",
    "accept_candidate": "workflows.lesions.candidates",
    "analyse_dynamic": "workflows.dynamic.analysis",
    "assess_response": "workflows.response.assessment",
    "export_structures": "workflows.export.run",
    "find_lesions": "workflows.lesions.candidates",
    "flow_reserve": "workflows.flow.reserve",
    "load_curves": "workflows.dynamic.folder",
    "load_findings": "workflows.lesions.folder",
    "load_flow": "workflows.flow.stored",
    "load_response": "workflows.response.folder",
    "measure_contours": "workflows.contours.measuring",
    "measure_curves": "workflows.contours.curves",
    "merge_lesions": "lesion.merging",
    "name_organs": "workflows.organs.naming",
    "place_references": "workflows.organs.references",
    "read_dynamic": "workflows.dynamic.reading",
    "read_frames": "workflows.scans.reading",
    "read_heart_mask": "workflows.dynamic.reading",
    "read_reference": "workflows.contours.placing",
    "read_structures": "workflows.contours.placing",
    "read_volume": "workflows.scans.reading",
    "request_at": "workflows.lesions.click",
    "run_batch": "workflows.batch.run",
    "save_candidates": "workflows.lesions.candidate_list",
    "save_dynamic": "workflows.dynamic.folder",
    "save_findings": "workflows.lesions.folder",
    "save_heart": "workflows.heart.folder",
    "save_reserve": "workflows.flow.reserve_folder",
    "save_response": "workflows.response.folder",
    "segment_heart": "workflows.heart.extraction",
    "segment_lesion": "workflows.lesions.segmenting",
    "segment_request": "workflows.lesions.segmenting",
    "segment_scan": "workflows.lesions.findings",
    "split_lesion": "workflows.lesions.regrouping",
    "suggest_deauville": "workflows.lesions.references",
    "with_left_out": "workflows.lesions.corrections",
    "with_point": "workflows.lesions.corrections",
    "with_rest_normal": "workflows.lesions.undecided",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'petseg' has no attribute {name!r}")
    return getattr(import_module(f"petseg.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
