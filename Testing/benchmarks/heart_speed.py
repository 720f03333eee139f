"""The heart methods beside SciPy's median filter, and the two commands on large inputs."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.timing import best_seconds, command, print_table
from petseg import Grid, Volume, segment_heart
from petseg.files.frame_times import write_sidecar
from petseg.files.images import write_image
from petseg.phantoms.thorax import thorax_phantom
from thoraxes import as_hu, study

METHODS = ("auto", "paper")


def large_ct():
    """A chest and abdomen of 512 × 512 × 300 voxels, with 15 HU of noise."""
    body = thorax_phantom(grid=Grid.axial((150, 256, 256), (4, 2, 2), (-275, -230, -380)), noise=0, fwhm_mm=2)
    hu = as_hu(body.image.voxels).repeat(2, 0).repeat(2, 1).repeat(2, 2)
    for number, plane in enumerate(hu):
        plane += np.random.default_rng(number).normal(0, 15, plane.shape).astype(np.int16)
    return Volume(hu, Grid.axial(hu.shape, (2, 1, 1), (-275.5, -230.5, -381)))


def main():
    image, frames = study().thorax.image, study().frames
    jobs = [partial(segment_heart, image, method) for method in METHODS]
    median, *seconds = best_seconds([partial(ndimage.median_filter, image.voxels, 3), *jobs])
    rows = (
        (method, f"{s:.2f}", f"{median:.2f}", f"{s / median:.1f}") for method, s in zip(METHODS, seconds, strict=True)
    )
    print_table(("128 × 128 × 35", "Seconds", "Median filter", "Ratio"), rows)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        fine = replace(
            frames,
            voxels=frames.voxels.repeat(2, 1).repeat(2, 2).repeat(2, 3),
            grid=Grid.axial(
                np.multiply(frames.grid.shape, 2).tolist(), frames.grid.spacing_mm / 2, frames.grid.origin_lps
            ),
        )
        for name, scan in (("small", image), ("ct", large_ct()), ("water", frames), ("fine", fine)):
            write_image(scan, folder / f"{name}.nii.gz")
        runs = {
            f"heart, {method}, {size}": ("heart", folder / f"{name}.nii.gz", "--method", method, "--out", folder / name)
            for name, size in (("small", "128 × 128 × 35"), ("ct", "512 × 512 × 300"))
            for method in reversed(METHODS)
        }
        for name, scan in (("water", frames), ("fine", fine)):
            write_sidecar(folder / f"{name}.nii.gz", scan)
            words = "dynamic", folder / f"{name}.nii.gz", "--mask", folder / "small", "--out", folder / name
            runs["dynamic, " + " × ".join(map(str, scan.voxels.shape[::-1]))] = words
        rows = ((name, *map("{:.1f}".format, command(*words, "--overwrite"))) for name, words in runs.items())
        print_table(("Command, with reading and writing", "Seconds", "Peak MB"), rows)


if __name__ == "__main__":
    main()
