"""Each step of a read, from Python and the command line, on a whole-body scan and on ten times its voxels."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import petseg
from benchmarks.timing import DATA, best_seconds, command, print_table
from petseg.base.itk import to_itk
from petseg.files.images import write_image
from petseg.phantoms.whole_body import whole_body_pair

SARCOMA_BOX = (15, -48, -854, 130, 70, -732)
SIZE = ("--weight", 75, "--height", 175, "--sex", "M")


def refined(volume, times):
    """The same body on `times` as many voxels."""
    if times == 1:
        return volume
    zoom = times ** (1 / 3)
    shape = tuple(int((side - 1) * zoom) + 1 for side in volume.grid.shape)
    voxels = ndimage.affine_transform(volume.voxels, [1 / zoom] * 3, output_shape=shape, order=1)
    return replace(
        volume, voxels=voxels, grid=petseg.Grid.axial(shape, volume.grid.spacing_mm / zoom, volume.grid.origin_lps)
    )


def simpleitk_hot_spots(image):
    statistics = sitk.LabelIntensityStatisticsImageFilter()
    statistics.Execute(sitk.ConnectedComponent(image >= 4, True), image)


def timings(times, folder):
    """Return seconds from Python, and seconds and MB from the command line, by step."""
    phantoms = whole_body_pair((0.5,) * 4)
    before, after = (refined(each.volume, times) for each in phantoms)
    reads = [
        petseg.segment_scan(scan, each.boxes, {"liver": each.liver_lps})
        for scan, each in zip((before, after), phantoms, strict=True)
    ]
    whole_reads = []
    for name, scan, phantom in zip("ab", (before, after), phantoms, strict=True):
        write_image(scan, folder / f"{name}.nii.gz")
        boxes = [word for box in phantom.boxes for word in ("--box", *box.corners()[[0, -1]].ravel())]
        options = *boxes, "--liver", *phantom.liver_lps, *SIZE, "--out", folder / name
        whole_reads.append(command("lesion", folder / f"{name}.nii.gz", *options))
    box, image, out = phantoms[0].boxes[0], folder / "a.nii.gz", ("--out", folder / "out", "--overwrite")
    itk_image = to_itk(before.voxels, before.grid)
    steps = {
        "One box": (
            lambda: petseg.segment_lesion(before, box),
            command("lesion", image, "--box", *box.corners()[[0, -1]].ravel(), *out),
        ),
        "One click": (
            lambda: petseg.segment_request(before, petseg.request_at(before, box.center)),
            command("lesion", image, "--point", *box.center, *out),
        ),
        "Four lesions, saved with report": (
            lambda: petseg.save_findings(
                before, petseg.segment_scan(before, phantoms[0].boxes), folder / "py", overwrite=True
            ),
            whole_reads[0],
        ),
        "Find lesions": (lambda: petseg.find_lesions(before), command("find", image, *out)),
        "Its peer, SimpleITK's labels and statistics": (lambda: simpleitk_hot_spots(itk_image), None),
        "Response": (
            lambda: petseg.assess_response(*reads, baseline_scan=before, follow_up_scan=after),
            command("compare", folder / "a", folder / "b", "--out", folder / "response"),
        ),
    }
    seconds = best_seconds([job for job, _ in steps.values()], 2)
    return {
        step: (f"{python:.3f}", f"{cli[0]:.2f} s, {cli[1]:.0f} MB" if cli else "")
        for python, (step, (_, cli)) in zip(seconds, steps.items(), strict=True)
    }


def main():
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        usual, tenfold = timings(1, Path(small)), timings(10, Path(large))
        headings = "Step", "Python (s)", "Python, 10× (s)", "Command", "Command, 10×"
        print_table(headings, [(step, *np.transpose([usual[step], tenfold[step]]).ravel()) for step in usual])
        rows = [("`petseg --help`", f"{command('--help', repeats=5)[0]:.2f}")]
        if (pet := DATA / "dicom" / "sarcoma-001" / "pet").is_dir():
            options = "--box", *SARCOMA_BOX, "--out", Path(small) / "real", "--overwrite"
            rows.append(
                ("`petseg lesion` on a 267-slice PET folder", f"{command('lesion', pet, *options, repeats=3)[0]:.2f}")
            )
        print_table(("Command", "Seconds"), rows)


if __name__ == "__main__":
    main()
