"""`petseg dynamic`."""

from pathlib import Path
from typing import Any

import click

from petseg.cli.lesion_options import lps_points, refuse_idle_ras
from petseg.cli.options import PATH, echo_flags, image_argument, out_option, overwrite_option, progress_bar
from petseg.dynamic.settings import COMPONENTS_HELP, MARGIN_HELP, DynamicSettings
from petseg.flow.settings import TERRITORIES, TRACER_HELP, UNTRIED, Axis

_AXIS_HELP = "The left ventricle's base and apex in LPS mm, if the axis that is found is wrong."


@click.command(short_help="Give a dynamic scan's curves and, for O-15 water, its blood flow.")
@image_argument
@click.option("--mask", type=PATH, required=True, metavar="F", help="The heart: a mask, or `petseg heart`'s folder.")
@click.option("--tracer", default="", metavar="NAME", help=TRACER_HELP)
@click.option("--axis", type=float, nargs=6, metavar="X0 Y0 Z0 X1 Y1 Z1", help=_AXIS_HELP)
@click.option("--ras", is_flag=True, help="Read the axis as RAS, as Slicer shows points.")
@click.option("--margin", type=float, default=DynamicSettings.margin_mm, metavar="MM", help=MARGIN_HELP)
@click.option("--components", type=int, default=DynamicSettings.components, metavar="N", help=COMPONENTS_HELP)
@click.option("--durations", default="", metavar="14x5,3x10", help="Frame durations in s, if the scan has none.")
@click.option("--starts", default="", metavar="0,5,10", help="Frame starts in s, if there are gaps between frames.")
@click.option("--decay-corrected/--not-decay-corrected", default=None, help="The decay state, if the scan has none.")
@click.option("--unit", metavar="UNIT", help="Unit of an image that states none, such as Bq/ml.")
@click.option("--series", metavar="SERIES", help="Number, description or UID of the DICOM series to read.")
@click.option("--same-frame", is_flag=True, help="Confirm that the mask and the scan share their coordinates.")
@out_option
@overwrite_option
def dynamic(
    image: Path,
    mask: Path,
    margin: float,
    components: int,
    same_frame: bool,
    axis: tuple[float, ...] | None,
    ras: bool,
    out: Path,
    overwrite: bool,
    **given: Any,
) -> None:
    """Separate the heart in the 4D IMAGE into right ventricle, left ventricle and myocardium, with their curves.

    For O-15 water, also give the myocardial blood flow. No real dynamic cardiac scan has been tried.
    """
    settings = DynamicSettings(components, margin)
    refuse_idle_ras(ras, axis)

    from petseg.workflows.dynamic.analysis import analyse_dynamic
    from petseg.workflows.dynamic.folder import refuse_existing_dynamic, save_dynamic
    from petseg.workflows.dynamic.reading import read_dynamic, read_heart_mask
    from petseg.workflows.flow.report import axis_text, flow_line, plus_minus

    given_axis = Axis.between(*lps_points(axis, ras)) if axis else None
    refuse_existing_dynamic(out, image, mask, overwrite=overwrite)
    heart = read_heart_mask(mask)
    with progress_bar() as progress:
        frames = read_dynamic(image, around=heart, progress=progress, **given)
        result = analyse_dynamic(frames, heart, settings, same_frame=same_frame, axis=given_axis, progress=progress)
        save_dynamic(result, out, overwrite=overwrite, progress=progress)
    start_s, duration_s = result.times_s
    for name, curve in result.curves.items():
        peak_s = (start_s + duration_s / 2)[curve.argmax()]
        click.echo(f"{name.capitalize()}: peak {curve.max():.6g} ({frames.unit}) at {peak_s:g} s")
    if flow := result.flow:
        click.echo(flow_line(flow))
        for key in TERRITORIES:
            click.echo(f"  {key}: {plus_minus(flow.regions[key].flow_ml_min_g, flow.regions[key].flow_sd_ml_min_g)}")
        click.echo(f"Axis, base then apex, in LPS mm: {axis_text(flow)}")
        click.echo(UNTRIED)
    echo_flags(result.flags)
