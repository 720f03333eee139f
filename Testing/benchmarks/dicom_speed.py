"""Reading and export beside SimpleITK and rt-utils, on the real series next to the checkout."""

import argparse
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from rt_utils import RTStructBuilder

from petseg.base.block import Block
from petseg.base.structure import Structure
from petseg.workflows.export import export_structures, read_structures
from petseg.workflows.reading import read_volume

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "dicom"


def simpleitk_series(folder):
    return sitk.GetArrayFromImage(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))


def ten_structures(case):
    """The clinical ROIs, from a scar to the body. One has no contours, so the tenth is the lung mirrored."""
    masks = {name: mask for name, mask in read_structures(case / "rtstruct.dcm", case).items() if mask.voxels.any()}
    lung = masks["Lt Lung"]
    return masks | {"Mirrored lung": lung.like(lung.voxels[:, :, ::-1].copy())}


def export_with_petseg(masks, ct, path):
    structures = [Structure(name, Block.of(mask.voxels, mask.grid), source=mask.source) for name, mask in masks.items()]
    export_structures(structures, ct, rtstruct=path, overwrite=True)


def export_with_rt_utils(arrays, ct, path):
    rtstruct = RTStructBuilder.create_new(str(ct))
    for name, array in arrays.items():
        rtstruct.add_roi(array, name=name)
    with redirect_stdout(None):
        rtstruct.save(str(path))


def best_seconds(jobs, repeats, clock):
    """Time the jobs in turn, so that a busy moment costs them alike, and keep each one's best."""
    seconds = np.empty((repeats, len(jobs)))
    for index in np.ndindex(seconds.shape):
        start = clock()
        jobs[index[1]]()
        seconds[index] = clock() - start
    return seconds.min(axis=0)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="measure processor time, on a busy machine")
    options = parser.parse_args(arguments)
    clock = time.process_time if options.cpu else time.perf_counter
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    case = DATA / "breast-planning"
    masks = ten_structures(case)
    arrays = {name: np.moveaxis(mask.voxels.view(bool), 0, -1).copy() for name, mask in masks.items()}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out.dcm")
        tasks = {
            ("Read the 267-slice PET, in SUV", "SimpleITK"): DATA / "sarcoma-001" / "pet",
            ("Read the 98-slice JPEG 2000 CT", "SimpleITK"): case / "ct",
        }
        pairs = {key: (lambda at=at: read_volume(at), lambda at=at: simpleitk_series(at)) for key, at in tasks.items()}
        pairs[f"Export {len(masks)} structures on that CT, and read them back", "rt-utils, which only writes"] = (
            lambda: export_with_petseg(masks, case / "ct", out),
            lambda: export_with_rt_utils(arrays, case / "ct", out),
        )
        rows = {key: best_seconds(jobs, options.repeats, clock) for key, jobs in pairs.items()}
    print("| Task | PETSeg, s | Peer | Peer, s | Times as fast |\n|---|---|---|---|---|")
    for (task, peer), (ours, theirs) in rows.items():
        print(f"| {task} | {ours:.2f} | {peer} | {theirs:.2f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
