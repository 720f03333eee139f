"""Running one case of a batch, unless its folder already holds the result of the same input."""

import hashlib
import json
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import petseg
from petseg.base.errors import InputError
from petseg.dicom.folder import files_under
from petseg.files.case_list import Case
from petseg.files.images import is_image_file
from petseg.files.output import RESULT_FILE, SCRATCH_PREFIX, refuse_existing, staged_file
from petseg.workflows.batch.tasks import Cells, Task

RECORDS_FOLDER = ".batch"


@dataclass(frozen=True)
class Outcome:
    rows: list[Cells]
    error: str = ""
    resumed: bool = False


def run_case(case: Case, task: Task, out: Path, overwrite: bool) -> Outcome:
    try:
        resumed = _bring_up_to_date(case, task, out, overwrite)
        return Outcome(task.rows(case, out / case.id), resumed=resumed)
    except InputError as error:
        return Outcome([], str(error))
    except OSError as error:
        return Outcome([], f"Cannot read {error.filename}: {error.strerror}.")
    except Exception as error:  # A fault of ours must not cost the rest of the night's work.
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Outcome([], f"PETSeg failed with {error!r} at {Path(place.filename).name}, line {place.lineno}.")


def _bring_up_to_date(case: Case, task: Task, out: Path, overwrite: bool) -> bool:
    """Run the case if need be, and tell whether its earlier result was kept."""
    folder, record_path = out / case.id, out / RECORDS_FOLDER / f"{case.id}.json"
    result = folder / RESULT_FILE
    asked = repr((petseg.__version__, task, case.boxes, case.names, case.reading))
    fingerprint = _digest(_scan_files(case.image, out, task), asked)
    record = json.loads(record_path.read_bytes()) if record_path.exists() else None
    if not overwrite and result.exists():
        if record and record["input"] == fingerprint and all((folder / name).exists() for name in record["files"]):
            task.refuse_stale(folder)
            return True
        if not record or record["result"] not in (None, _digest([result])):
            raise InputError(f"{folder} holds a result that was made or edited outside this batch; move it away.")
    inputs = [case.image, *filter(None, case.truths)]
    refuse_existing([folder / name for name in task.files], overwrite=overwrite or bool(record), inputs=inputs)

    def keep_record(fingerprint: str | None, result_digest: str | None, files: Iterable[str]) -> None:
        with staged_file(record_path, overwrite=True) as scratch:
            scratch.write_text(json.dumps({"input": fingerprint, "result": result_digest, "files": list(files)}))

    keep_record(None, None, [])  # Marks whatever result is in the folder as ours, should the run be killed.
    try:
        task.run(case, folder)
    except Exception:
        keep_record(None, _digest([result] if result.exists() else []), [])
        raise
    keep_record(fingerprint, _digest([result]), (name for name in task.files if (folder / name).exists()))
    return False


def _scan_files(image: Path, out: Path, task: Task) -> list[Path]:
    """Return the files that the scan may be read from, without any that the batch writes among them."""
    files: Iterable[Path]
    if image.is_dir():
        files = files_under(image)
    elif not image.is_file():
        raise InputError(f"There is no file or folder {image}.")
    elif image.suffix.lower() in (".mhd", ".nhdr"):  # A header, whose voxels lie beside it.
        files = (path for path in image.parent.iterdir() if path.name.startswith(f"{image.stem}."))
    elif is_image_file(image):
        return [image]
    else:  # One slice of a DICOM series.
        files = (path for path in image.parent.iterdir() if path.suffix.lower() != ".csv")
    holds_scan = image.resolve().is_relative_to(out)

    def is_output(path: Path) -> bool:
        if not path.is_relative_to(out):
            return False
        is_hidden = any(part.startswith((RECORDS_FOLDER, SCRATCH_PREFIX)) for part in path.relative_to(out).parts)
        return not holds_scan or is_hidden or path.name in task.files or path.suffix in (".csv", ".html")

    return sorted(path for path in files if path.is_file() and not is_output(path.resolve()))


def _digest(files: Iterable[Path], text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
