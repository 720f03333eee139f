"""A scan's findings as files, and back."""

from functools import partial
from pathlib import Path

from petseg.base.errors import InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.volume import Volume
from petseg.files.case_list import save_boxes
from petseg.files.output import staged_file
from petseg.files.tables import write_table
from petseg.lesion.findings import Findings, ImageFile
from petseg.workflows.lesions.figures import FIGURE_CELLS, figure_cells, lesion_figures, method_description
from petseg.workflows.lesions.folder import FINDINGS_FILES, load_findings, save_findings
from petseg.workflows.lesions.report import draw_findings
from petseg.workflows.lesions.scan import check_scan_of, read_scan_of
from petseg.workflows.scans.reading import read_identity
from PETSegLib.logic.lesion.findings import SceneFindings
from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.scans import add_scan
from PETSegLib.logic.waiting import cancellable

RESULT_FILES = FINDINGS_FILES


def _image_of(findings: Findings, needed_for: str) -> ImageFile:
    if findings.image is None:
        raise InputError(f"{needed_for} needs the scan's own file, and this volume has none; save the volume first.")
    return findings.image


def _identity(findings: Findings, identify: bool) -> dict[str, str] | None:
    return read_identity(_image_of(findings, "Naming the patient").path, findings.source) if identify else None


def _stored_scan(findings: Findings, progress: Progress) -> Volume:
    return cancellable(lambda report: read_scan_of(findings, progress=report), progress, "Reading the scan")


def save_result(
    read: SceneFindings,
    folder: Path,
    *,
    overwrite: bool = False,
    identify: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Write the folder that `petseg lesion` writes. Only with `identify` does its report name the patient."""
    findings = read.findings_with_maps(progress)
    save = partial(save_findings, read.scan, findings, folder, overwrite=overwrite, ct=read.ct)
    cancellable(
        lambda report: save(identity=_identity(findings, identify), progress=report), progress, "Saving", writes=True
    )


def save_report(
    read: SceneFindings,
    path: Path,
    *,
    overwrite: bool = False,
    identify: bool = False,
    progress: Progress = no_progress,
) -> None:
    findings, scan, ct = read.findings(), read.scan, read.ct
    _, page = cancellable(
        lambda report: draw_findings(scan, findings, _identity(findings, identify), report, ct=ct), progress, "Drawing"
    )
    with staged_file(path, overwrite=overwrite) as scratch:
        scratch.write_text(page, encoding="utf-8")


def save_table(read: SceneFindings, path: Path, *, overwrite: bool = False) -> None:
    """Write the lesions' figures as CSV, under the column names that a batch uses."""
    findings = read.findings(with_references=False)
    rows = [
        {"name": lesion.request.name, "method": method_description(lesion), "units": findings.unit}
        | figure_cells(lesion_figures(lesion))
        | {"notes": " ".join(flag.message for flag in (*lesion.flags, *read.scan.flags))}
        for lesion in findings.answers
    ]
    with staged_file(path, overwrite=overwrite) as scratch:
        write_table(scratch, ["name", "method", "units", *FIGURE_CELLS, "notes"], rows)


def add_to_case_list(read: SceneFindings, path: Path, case_id: str, progress: Progress = no_progress) -> None:
    """Put the accepted lesions' boxes in a list for `petseg batch`, in place of any rows with that id."""
    findings = read.findings(with_references=False)
    if not findings.lesions:
        raise InputError("There is no accepted lesion, so there is no box to save.")
    image = _image_of(findings, "A case list")
    try:
        _stored_scan(findings, progress)
    except InputError as error:
        raise error.after(f"The boxes would not fit {image.path}, so save the volume first.") from error
    boxes = [(lesion.request.name, lesion.box) for lesion in findings.lesions]
    save_boxes(path, case_id, Path(image.path), boxes, image.reading)


def open_result(logic: PETLesionSegmentationLogic, folder: Path, progress: Progress = no_progress) -> Findings:
    """Load a `lesion` or `batch` result for review: on the chosen PET if that is its unread scan, or with its own."""
    findings = load_findings(folder)
    scan = _chosen_scan(findings, logic)
    if not (scan and scan.grid.matches(logic.read.scan.grid)):  # Slicer may have reversed the slices on loading.
        try:
            scan = scan or _stored_scan(findings, progress)
        except InputError as error:
            raise error.after("Load this result's scan and choose it as the PET first.") from error
        logic.set_pet(add_scan(scan, folder.name, findings.image))
    if findings.lesions:
        ids = logic.read.lesions.keep([("", lesion) for lesion in findings.lesions], "Open")
        logic.read.set_reviewed(ids, not findings.unreviewed)
    logic.read.place_references({kind: each.center_lps for kind, each in findings.references.items()})
    return findings


def _chosen_scan(findings: Findings, logic: PETLesionSegmentationLogic) -> Volume | None:
    """Return the chosen PET, in the result's order of voxels, if it is the result's scan and has no lesion yet."""
    try:
        check_scan_of(findings, scan := logic.read.scan.ordered_as(findings.grid), same_scale=True)
    except InputError:
        return None
    return None if logic.read.lesions.ids else scan
