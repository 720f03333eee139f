"""`petseg measure`."""

from pathlib import Path
from typing import Any

import click

from petseg.cli.export import roi_option, transform_option, type_option
from petseg.cli.lesion import echo_findings
from petseg.cli.lesion_options import (
    ct_option,
    lps_points,
    place_option,
    ras_option,
    references_option,
    refuse_idle_ras,
    rest_normal_option,
)
from petseg.cli.options import PATH, image_argument, out_option, overwrite_option, progress_bar
from petseg.cli.reading_options import reading_options


@click.command(short_help="Measure your own contours on a PET scan.")
@image_argument
@click.option(
    "--mask",
    "masks",
    type=PATH,
    multiple=True,
    required=True,
    metavar="F",
    help="A structure set, a SEG, a .seg.nrrd, a label map or a result's folder. May be repeated.",
)
@roi_option
@type_option
@transform_option
@place_option("--liver", "X Y Z", "Centre of the 3 cm liver reference sphere.", multiple=False)
@place_option("--blood-pool", "X Y Z", "Centre of the reference cylinder in the descending aorta.", multiple=False)
@references_option
@rest_normal_option
@ras_option
@click.option("--durations", default="", metavar="14x5,3x10", help="Frame durations in s, if a dynamic scan has none.")
@click.option("--starts", default="", metavar="0,5,10", help="Frame starts in s, if there are gaps between frames.")
@ct_option
@click.option("--identify", is_flag=True, help="Put the patient's name and birth date in the report.")
@out_option
@overwrite_option
@reading_options
def measure(image: Path, masks: tuple[Path, ...], out: Path, ras: bool, references: bool, **given: Any) -> None:
    """Measure contours that you already have on IMAGE, and write what `lesion` writes.

    On a dynamic scan, also write each region's time-activity curve.
    """
    refuse_idle_ras(ras, given["liver"], given["blood_pool"])
    from petseg.workflows.contours.run import measure_file

    centres = {kind: given.pop(kind) for kind in ("liver", "blood_pool")}
    given["references"] = {kind: lps_points(numbers, ras)[0] for kind, numbers in centres.items() if numbers}
    timing = {name: given.pop(name) for name in ("durations", "starts")}
    with progress_bar() as progress:
        findings = measure_file(
            image, masks, out, place_references=references, timing=timing, progress=progress, **given
        )
    echo_findings(findings)
