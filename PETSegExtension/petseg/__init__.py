"""PET lesion segmentation and heart extraction. Points are LPS millimetres; arrays are indexed [k, j, i]."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Each name is imported on first use, so that `import petseg` costs Slicer's start and `--help` nothing.
_MODULE_OF = {
    "Box": "base.box",
    "Findings": "lesion.findings",
    "Grid": "base.grid",
    "HeartTask": "workflows.batch.tasks",
    "InputError": "base.errors",
    "Lesion": "lesion.result",
    "LesionRequest": "lesion.request",
    "LesionTask": "workflows.batch.tasks",
    "ReadersWord": "measures.percist",
    "Settings": "lesion.settings",
    "Structure": "base.structure",
    "Volume": "base.volume",
    "accept_candidate": "workflows.candidates",
    "analyse_dynamic": "workflows.dynamic",
    "assess_response": "workflows.response",
    "export_structures": "workflows.export",
    "find_lesions": "workflows.candidates",
    "load_findings": "workflows.findings_folder",
    "read_dynamic": "workflows.dynamic_reading",
    "read_frames": "workflows.reading",
    "read_heart_mask": "workflows.dynamic_reading",
    "read_reference": "workflows.export_placing",
    "read_structures": "workflows.export",
    "read_volume": "workflows.reading",
    "request_at": "workflows.click",
    "run_batch": "workflows.batch.run",
    "save_dynamic": "workflows.dynamic_folder",
    "save_findings": "workflows.findings_folder",
    "save_heart": "workflows.heart",
    "save_response": "workflows.response_folder",
    "segment_heart": "workflows.heart",
    "segment_lesion": "workflows.lesion",
    "segment_request": "workflows.lesion",
    "segment_scan": "workflows.findings",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'petseg' has no attribute {name!r}")
    return getattr(import_module(f"petseg.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
