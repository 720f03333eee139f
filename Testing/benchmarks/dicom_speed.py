"""Reading and export beside SimpleITK and rt-utils, on the real series next to the checkout."""

import argparse
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.sr.coding import Code
from rt_utils import RTStructBuilder

from benchmarks.timing import DATA, best_seconds, command, print_table
from petseg import export_structures, read_structures
from petseg.base.block import Block
from petseg.base.grid import Grid
from petseg.base.naming import identified
from petseg.base.structure import Structure
from petseg.base.volume import Volume
from petseg.phantoms.dicom import ct_slices, pet_slices, write_slices
from petseg.workflows.scans.convert import convert_scan
from petseg.workflows.scans.reading import read_volume


def simpleitk_image(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def simpleitk_series(folder):
    return sitk.GetArrayFromImage(simpleitk_image(folder))


def convert_with_simpleitk(folder, path):
    sitk.WriteImage(sitk.Cast(simpleitk_image(folder), sitk.sitkFloat32), str(path))


def ten_structures(case):
    """The clinical ROIs, from a scar to the body. One has no contours, so the tenth is the lung mirrored."""
    masks = {name: mask for name, mask in read_structures(case / "rtstruct.dcm", case).items() if mask.voxels.any()}
    lung = masks["Lt Lung"]
    return masks | {"Rt Lung": lung.like(lung.voxels[:, :, ::-1].copy())}


def export_with_petseg(masks, ct, path, kind="rtstruct", measure_air=False):
    """No peer reads the CT's pixels, so by default neither does this."""
    structures = []
    for name, mask in masks.items():
        roi_type, anatomy = identified(name)
        structures.append(
            Structure(name, Block.of(mask.voxels, mask.grid), roi_type, source=mask.source, anatomy=anatomy)
        )
    export_structures(structures, ct, overwrite=True, measure_air=measure_air, **{kind: path})


def export_with_rt_utils(arrays, ct, path):
    rtstruct = RTStructBuilder.create_new(str(ct))
    for name, array in arrays.items():
        rtstruct.add_roi(array, name=name)
    with redirect_stdout(None):
        rtstruct.save(str(path))


def export_with_highdicom(layers, ct, path):
    headers = (pydicom.dcmread(each, stop_before_pixels=True) for each in ct.iterdir())
    sources, tissue = sorted(headers, key=lambda each: each.ImagePositionPatient[2]), Code("85756007", "SCT", "Tissue")
    segments = [hd.seg.SegmentDescription(n + 1, str(n), tissue, tissue, "MANUAL") for n in range(layers.shape[-1])]
    hd.seg.Segmentation(sources, layers, "BINARY", segments, hd.UID(), 1, hd.UID(), 1, "a", "b", "1", "0").save_as(path)
    hd.seg.segread(path).get_pixels_by_source_instance([each.SOPInstanceUID for each in sources])


def long_pet(pet, folder):
    """The real PET with ten times its slices."""
    voxels = np.tile(pet.voxels, (10, 1, 1))
    write_slices(pet_slices(replace(pet, voxels=voxels, grid=Grid(voxels.shape, pet.grid.ijk_to_lps))), folder)
    return folder


def long_ct(masks, folder):
    """A blank CT of the real one's voxels, with ten times its slices."""
    mask = masks["BODY"]
    grid = Grid((10 * mask.grid.shape[0], *mask.grid.shape[1:]), mask.grid.ijk_to_lps)
    write_slices(ct_slices(Volume(np.zeros(grid.shape, np.int16), grid, source=mask.source)), folder)
    return folder


def library_rows(pet, case, scratch, clock):
    masks, out = ten_structures(case), scratch / "out.dcm"
    folders = {
        "the 267-slice PET, in SUV": pet,
        "a 2,670-slice PET, in SUV": long_pet(read_volume(pet), scratch / "long-pet"),
        "the 98-slice JPEG 2000 CT": case / "ct",
    }
    for name, folder in folders.items():
        jobs = partial(read_volume, folder), partial(simpleitk_series, folder)
        yield f"Read {name}", "SimpleITK", *best_seconds(jobs, 3, clock)
    image = scratch / "out.nii.gz"
    jobs = partial(convert_scan, pet, image, overwrite=True), partial(convert_with_simpleitk, pet, image)
    yield "Convert the 267-slice PET to compressed NIfTI", "SimpleITK", *best_seconds(jobs, 3, clock)
    jobs = partial(read_volume, image), lambda: sitk.GetArrayFromImage(sitk.ReadImage(str(image)))
    yield "Read that NIfTI, with its checksum and NaNs checked", "SimpleITK", *best_seconds(jobs, 3, clock)
    arrays = {name: np.moveaxis(mask.voxels.view(bool), 0, -1).copy() for name, mask in masks.items()}
    jobs = partial(export_with_petseg, masks, case / "ct", out), partial(export_with_rt_utils, arrays, case / "ct", out)
    yield "Export 10 structures on the 98-slice CT, and read them back", "rt-utils", *best_seconds(jobs, 3, clock)
    jobs = partial(export_with_petseg, masks, case / "ct", out, measure_air=True), jobs[1]
    yield "The same with the check for air", "rt-utils", *best_seconds(jobs, 1, clock)
    job = partial(export_with_petseg, masks, long_ct(masks, scratch / "long-ct"), out)
    yield "The same on a 980-slice CT, with no check", "", *best_seconds([job], 1, clock), None
    layers, ct = np.moveaxis(np.stack([mask.voxels for mask in masks.values()]), 0, -1), case / "ct"
    jobs = partial(export_with_petseg, masks, ct, out, "seg"), partial(export_with_highdicom, layers, ct, out)
    yield "The 10 structures as SEG on the 98-slice CT, and read back", "highdicom", *best_seconds(jobs, 3, clock)
    job = partial(export_with_petseg, masks, ct, out, "seg", measure_air=True)
    yield "The same with the check for air, which reads the CT's pixels", "", *best_seconds([job], 1, clock), None


def command_rows(pet, case, scratch):
    heart = "export", case / "heart.nii.gz", "--reference", case / "ct"
    long_ct = "--reference", scratch / "long-ct", "--same-frame", "--margin", 5
    commands = {
        "`convert`, 267 slices": ("convert", pet, scratch / "a.nii.gz"),
        "`convert`, 2,670 slices": ("convert", scratch / "long-pet", scratch / "b.nii.gz"),
        "`export` a heart and a 5 mm margin, as a structure set": (*heart, "--margin", 5, "--rtstruct", scratch / "a"),
        "`export` the same on a 980-slice CT": (*heart[:2], *long_ct, "--rtstruct", scratch / "c"),
        "`measure` the sarcoma's CT structure set on its PET": (
            "measure",
            pet,
            "--mask",
            pet.parent / "rtstruct-ct.dcm",
            "--out",
            scratch / "d",
        ),
        "`export` the heart and margin as SEG, on the 98 slices": (*heart, "--margin", 5, "--seg", scratch / "b"),
    }
    for name, arguments in commands.items():
        seconds, peak_mb = command(*arguments)
        yield name, f"{seconds:.2f}", f"{peak_mb:.0f}"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="measure processor time, on a busy machine")
    clock = time.process_time if parser.parse_args(arguments).cpu else time.perf_counter
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    pet, case = DATA / "dicom" / "sarcoma-001" / "pet", DATA / "dicom" / "breast-planning"
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            (task, f"{ours:.2f}", peer, *((f"{theirs:.2f}", f"{theirs / ours:.1f}") if peer else ("", "")))
            for task, peer, ours, theirs in library_rows(pet, case, Path(scratch), clock)
        ]
        print_table(("Task", "PETSeg, s", "Peer", "Peer, s", "Times as fast"), rows)
        print_table(("Command", "Seconds", "Peak MB"), list(command_rows(pet, case, Path(scratch))))


if __name__ == "__main__":
    main()
