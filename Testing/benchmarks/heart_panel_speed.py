"""The heart and its curves from Python, the logic class and the panel, on a usual study and on ten times its voxels."""

from dataclasses import replace

import numpy as np

import petseg
from benchmarks.timing import best_seconds, print_table
from petseg.phantoms.dynamic import water_study
from standin import application
from standin.user import open_module


def finer(scan, zoom):
    """Return a volume or frames on a grid with `zoom` times the voxels along each axis."""
    old, voxels = scan.grid, scan.voxels
    shape = [round(size * zoom) for size in old.shape]
    for axis in (-1, -2, -3):
        voxels = voxels.take(np.arange(shape[axis]) * old.shape[axis] // shape[axis], axis)
    return replace(scan, voxels=voxels, grid=petseg.Grid.axial(shape, old.spacing_mm / zoom, old.origin_lps))


def rows(study, times):
    from extension import heart_steps as steps
    from PETSegLib.logic.scans import add_scan

    image, frames = (finer(scan, times ** (1 / 3)) for scan in (study.thorax.image, study.frames))
    user = open_module(steps.MODULE)
    user.set(steps.SCAN, add_scan(image, "Chest"))
    user.section("Dynamic scan").set("Sequence", steps.add_sequence(map(frames.frame, range(len(frames.voxels))))[0])
    user.set("Frame durations", ", ".join(f"{seconds:g}" for seconds in frames.duration_s))
    mask, logic, repeats = petseg.segment_heart(image).mask, user.logic, 2 if times == 1 else 1
    jobs = {
        "Find the heart": (lambda: petseg.segment_heart(image), logic.apply, lambda: user.click("Apply")),
        f"Separate {len(frames.voxels)} frames": (
            lambda: petseg.analyse_dynamic(frames, mask),
            logic.curves.separate,
            lambda: user.click("Separate"),
        ),
    }
    for step, ways in jobs.items():
        seconds = [*best_seconds(ways, repeats), *best_seconds([user.widget.panel.refresh])]
        yield (
            step,
            f"{image.voxels.size / 1e6:.1f}",
            *(f"{each:.2f}" for each in seconds[:3]),
            f"{1000 * seconds[3]:.0f}",
        )
    assert logic.curves.table and not application.reset()


def main():
    application.start()  # Before any module of the extension is imported.
    study = water_study()
    headings = "Step", "Million voxels", "Python, s", "Logic class, s", "Panel, s", "A refresh afterwards, ms"
    print_table(headings, sorted(row for times in (1, 10) for row in rows(study, times)))


if __name__ == "__main__":
    main()
