"""SUV and export in Slicer, through the logic and by clicking, on the real PET/CT next to the checkout."""

import tempfile

from benchmarks.timing import DATA, best_seconds, print_table
from standin import application


def main():
    application.start()  # Before any module of the extension is imported.
    from petseg.base.block import Block
    from petseg.workflows.export import read_structures
    from PETSegLib.logic.export import ExportLogic
    from PETSegLib.logic.suv import prepare_scan
    from standin.database import load_series
    from standin.user import open_module

    case = DATA / "dicom" / "sarcoma-001"
    raw, ct = load_series(case / "pet"), load_series(case / "ct", "CT")
    rows = [
        (
            "Logic: check the 267-slice PET against its files and convert it",
            *best_seconds([lambda: prepare_scan(raw)], 1),
        )
    ]
    user = open_module("PETLesionSegmentation")
    user.set("PET", raw)
    user.set("Fuse on CT", ct)
    [gtv] = read_structures(case / "rtstruct-ct.dcm", case / "pet").values()
    user.logic.click(tuple(Block.of(gtv.voxels, gtv.grid).points_lps().mean(axis=0)))
    user.logic.accept()
    logic = ExportLogic(lambda: user.logic.read.lesions.segmentation, lambda: user.logic.pet, lambda: ct)
    export = user.section("Export")

    def press_export():
        export.set("Replace existing files", True)
        export.click("Export")

    with tempfile.TemporaryDirectory() as scratch:
        logic.change(folder=scratch, margin_mm=5)
        jobs = {
            "Logic: show a lesion and its margin on the CT": logic.show,
            "Logic: the same, and write the structure set": lambda: logic.write(logic.show(), overwrite=True),
            "Panel: press Export": press_export,
        }
        rows += zip(jobs, best_seconds(list(jobs.values())), strict=True)
        assert "Exported and read back" in export.text()
    print_table(("Task", "Seconds"), [(task, f"{seconds:.2f}") for task, seconds in rows])


if __name__ == "__main__":
    main()
