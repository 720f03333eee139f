"""`petseg heart`."""

from pathlib import Path
from typing import Any

import click

from petseg.cli.lesion_options import lps_points, place_option, ras_option, refuse_idle_ras
from petseg.cli.options import echo_flags, image_argument, out_option, overwrite_option, progress_bar
from petseg.thorax.settings import DEFAULT_METHOD, METHODS


@click.command(short_help="Extract the heart from a transmission scan or a CT.")
@image_argument
@click.option("--method", type=click.Choice(list(METHODS), case_sensitive=False), default=DEFAULT_METHOD)
@place_option(
    "--start", "X0 Y0 Z0 X1 Y1 Z1", "Corners of the box that the starting ellipsoid fills, in mm.", multiple=False
)
@ras_option
@click.option("--series", metavar="SERIES", help="Number, description or UID of the DICOM series to read.")
@click.option("--frame", type=int, metavar="N", help="Phase of a 4D CT, counted from 1.")
@out_option
@overwrite_option
def heart(
    image: Path, method: str, start: tuple[float, ...] | None, ras: bool, out: Path, overwrite: bool, **reading: Any
) -> None:
    """Find the heart in IMAGE, and write its mask and surface, tissue classes and an attenuation map."""
    refuse_idle_ras(ras, start)
    from petseg.base.box import Box
    from petseg.workflows.heart.extraction import segment_heart
    from petseg.workflows.heart.folder import refuse_existing_heart, save_heart
    from petseg.workflows.scans.reading import read_volume

    refuse_existing_heart(out, image, overwrite=overwrite)
    box = Box.from_corners(*lps_points(start, ras)) if start else None
    with progress_bar() as progress:
        volume = read_volume(image, prefer="transmission", progress=progress, **reading)
        found = segment_heart(volume, method, start=box, progress=progress)
        save_heart(found, out, overwrite=overwrite, progress=progress)
    click.echo(f"Heart: {found.volume_ml:.0f} ml, by {found.method}")
    echo_flags(found.flags)
