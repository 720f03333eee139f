"""A stored result whose scan now reads in another SUV."""

import json

import numpy as np

import made_dicom as made
import petseg
from petseg.lesion.findings import ImageFile
from petseg.measures.peak import WHOLE_VOXELS

GRID, LIVER = petseg.Grid.axial((16, 20, 36), 4.0), (-40, 0, 0)
REQUEST = petseg.LesionRequest(petseg.Box((30, 0, 0), (50, 50, 50)), petseg.Settings("t50"))
SUV = np.where(made.ball(GRID, 12, (30, 0, 0)), 10.0, 2.0)


def stored(folder, beds, *, is_old=True, requests=(REQUEST,), reading=None):
    """Save the scan, which began at 11:00, and a result that took its series' time of 10:10 for the start."""
    slices = made.pet_series(SUV * made.bq_per_suv(), GRID, SeriesTime="101000")
    for index, each in enumerate(slices):
        bed = index * beds // len(slices)
        each.AcquisitionTime, each.FrameReferenceTime = "110000", 120_000 * bed  # All bear the first bed's time.
    scan = petseg.read_volume(made.save(slices, folder / "pet"), scan_time="10:10")
    findings = petseg.segment_scan(scan, requests, {"liver": LIVER}, image=ImageFile.at(folder / "pet", reading))
    petseg.save_findings(scan, findings, folder / "old")
    if is_old:
        document = json.loads((folder / "old" / "result.json").read_text())
        for each in (*document["lesions"], *document["references"].values()):
            each["peak_definition"] = WHOLE_VOXELS
        (folder / "old" / "result.json").write_text(json.dumps(document))
    return folder / "old"
