"""`petseg export`."""

from pathlib import Path
from typing import Any

import click

from petseg.base.export_files import MARGIN_TYPES, ROI_TYPES, TRIMS
from petseg.cli.options import PATH, echo_flags, overwrite_option, progress_bar

roi_option = click.option(
    "--roi",
    "rois",
    multiple=True,
    metavar="NAME",
    help="Take only the structure of this name or label. May be repeated.",
)
type_option = click.option(
    "--type",
    "roi_types",
    multiple=True,
    type=click.Choice(ROI_TYPES, case_sensitive=False),
    help="A type for all structures, or one for each. By default, what the file or the name says.",
)
transform_option = click.option(
    "--transform", type=PATH, metavar="F", help="ITK transform or DICOM registration from the contours to the scan."
)


@click.command()
@click.argument("masks", type=PATH, nargs=-1, required=True, metavar="MASK...")
@click.option("--reference", type=PATH, metavar="SCAN", help="The planning CT, or the PET: DICOM or an image file.")
@click.option("--series", help="Number, description or UID of the reference, if the folder has several.")
@click.option("--frame", type=int, metavar="N", help="Phase of a 4D reference, counted from 1.")
@click.option("--rtstruct", type=PATH, metavar="F", help="Write an RT Structure Set.")
@click.option("--append-to", type=PATH, metavar="F", help="Make --rtstruct a copy of this set, with the new ROIs.")
@click.option("--seg", type=PATH, metavar="F", help="Write a DICOM SEG.")
@click.option("--sr", type=PATH, metavar="F", help="Write the SEG's figures as a DICOM measurement report.")
@click.option("--nifti", type=PATH, metavar="F", help="Write a NIfTI label map.")
@click.option("--nrrd", type=PATH, metavar="F", help="Write an NRRD label map, or a segmentation if F is a .seg.nrrd.")
@click.option("--stl", type=PATH, metavar="F", help="Write a surface for each structure.")
@roi_option
@click.option("--join", multiple=True, metavar="2,3|all", help="Make one structure of these, by number or name.")
@click.option("--name", "names", multiple=True, help="A name; repeat it for each structure.")
@type_option
@click.option(
    "--trim",
    multiple=True,
    type=click.Choice(TRIMS, case_sensitive=False),
    help="Remove what is outside the body, air or bone on the CT. May be repeated.",
)
@click.option(
    "--margin",
    "margins",
    multiple=True,
    metavar="MM",
    help="Add a larger structure: 5, or 5,5,8 for x, y and z, or 5,superior=10. Give two for a CTV and a PTV.",
)
@click.option(
    "--margin-type", multiple=True, type=click.Choice(MARGIN_TYPES, case_sensitive=False), help="Each margin's type."
)
@click.option(
    "--algorithm",
    type=click.Choice(("MANUAL", "SEMIAUTOMATIC", "AUTOMATIC"), case_sensitive=False),
    help="How the masks were made, where their files do not say.",
)
@transform_option
@click.option("--same-frame", is_flag=True, help="Confirm that the masks are in the reference's coordinates.")
@overwrite_option
def export(
    masks: tuple[Path, ...],
    reference: Path | None,
    series: str | None,
    frame: int | None,
    margins: tuple[str, ...],
    **choices: Any,
) -> None:
    """Write contours for a planning system or viewer.

    MASK is the output folder of `lesion`, `measure` or `heart`, a structure set, a SEG, a .seg.nrrd or a label map.
    """
    if reference is None and (series or frame is not None):
        raise click.UsageError("--series and --frame choose among the scans of --reference, so give that too.")
    if choices["same_frame"] and (reference is None or choices["transform"]):
        raise click.UsageError("--same-frame has an effect only with --reference, and without --transform.")

    from petseg.workflows.export.run import export_structures

    with progress_bar() as progress:
        report = export_structures(
            masks, reference, series=series, frame=frame, margin_mm=margins, progress=progress, **choices
        )
    click.echo("\n".join(report.lines()))
    echo_flags(report.flags)
