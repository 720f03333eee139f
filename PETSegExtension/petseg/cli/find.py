"""`petseg find`."""

from pathlib import Path
from typing import Any

import click

from petseg.cli.lesion_options import lps_points, place_option, ras_option, refuse_idle_ras
from petseg.cli.options import echo_flags, image_argument, out_option, overwrite_option, progress_bar
from petseg.cli.reading_options import reading_options
from petseg.lesion.settings import FIND_MIN_ML, FIND_SUV


@click.command(short_help="Propose candidate lesions across a whole scan.")
@image_argument
@click.option("--level", type=float, help=f"The level, in the image's unit. The default is SUV {FIND_SUV:g}.")
@place_option("--liver", "X Y Z", "Use 1.5 × mean + 2 SD of the liver sphere centred here.", multiple=False)
@click.option("--min-volume", type=float, default=FIND_MIN_ML, metavar="ML", help="Leave out smaller hot spots.")
@ras_option
@out_option
@overwrite_option
@reading_options
def find(
    image: Path,
    level: float | None,
    liver: tuple[float, ...] | None,
    min_volume: float,
    ras: bool,
    out: Path,
    overwrite: bool,
    reading: dict[str, Any],
) -> None:
    """List the hot spots of IMAGE, name those that are normal organs, and number them on a picture.

    Accept those that are lesions with: petseg lesion IMAGE --candidates DIR --accept 2,3
    """
    refuse_idle_ras(ras, liver)
    from petseg.reports.columns import shown
    from petseg.workflows.lesions.candidate_list import save_candidates
    from petseg.workflows.lesions.candidates import find_lesions
    from petseg.workflows.organs.naming import name_organs
    from petseg.workflows.scans.reading import read_volume

    liver_lps = lps_points(liver, ras)[0] if liver else None
    with progress_bar() as progress:
        volume = read_volume(image, progress=progress, **reading)
        progress(0.8, "Looking for hot spots")
        candidates = find_lesions(volume, level, liver_lps=liver_lps, min_volume_ml=min_volume)
        save_candidates(volume, candidates, out, overwrite=overwrite)
    for number, each in enumerate(candidates, 1):
        size, place = shown(each.region.volume_ml), shown(each.hottest_lps)
        name = f"normal {each.normal}" if each.normal else each.place
        click.echo(
            f"{number:3}  max {shown(each.max)} ({volume.unit}), {size} ml, at {place} (LPS mm)  {name}".rstrip()
        )
    normal = sum(bool(each.normal) for each in candidates)
    click.echo(
        f"Candidates: {len(candidates) - normal}. Set aside as normal: {normal}. None counts until you accept it."
    )
    echo_flags((*volume.flags, *name_organs(volume).flags))
