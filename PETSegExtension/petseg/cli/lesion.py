"""`petseg lesion`."""

from __future__ import annotations

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from petseg.cli.lesion_options import (
    chosen_settings,
    ct_option,
    lps_points,
    parameter_options,
    place_option,
    ras_option,
    references_option,
    refuse_idle_ras,
    rest_normal_option,
)
from petseg.cli.options import PATH, echo_flags, image_argument, out_option, overwrite_option, progress_bar
from petseg.cli.reading_options import reading_options
from petseg.lesion.settings import METHODS, Settings

if TYPE_CHECKING:
    from petseg import Findings

_CORNERS, _POINT, _PAIR = "X0 Y0 Z0 X1 Y1 Z1", "X Y Z", "XA YA ZA XB YB ZB"
_MARKS = ("box", "point", "markups", "candidates")
_COORDINATES = ("box", "point", "exclude", "this_too", "not_this", "merge", "split", "liver", "blood_pool")
_FOR_LESIONS = ("method", "preset", "side_by_side", "confirm", "add_left_out")


@click.command(short_help="Segment and measure lesions in a PET scan.")
@image_argument
@place_option("--box", _CORNERS, "Opposite corners of a box round a lesion, in mm. Repeat it for more lesions.")
@place_option("--point", _POINT, "A point on a lesion. Repeat it for more lesions.")
@click.option("--markups", type=PATH, multiple=True, metavar="F.mrk.json", help="Boxes or points saved by Slicer.")
@click.option("--candidates", type=PATH, metavar="DIR", help="The output of `petseg find`; needs --accept.")
@click.option("--accept", metavar="1,3,5-7|all", help="The candidates that are lesions, or all not named as normal.")
@click.option("--no-lesion", is_flag=True, help="Record that the scan has no lesion, as after a complete response.")
@place_option("--exclude", _CORNERS, "A region that is never lesion. May be repeated.")
@place_option("--this-too", _POINT, "A point that belongs to the nearest lesion. May be repeated.")
@place_option("--not-this", _POINT, "A point that is not lesion, such as on the bladder. May be repeated.")
@click.option("--add-left-out", is_flag=True, help="Add to each lesion the uptake that its flag names as left out.")
@click.option("--confirm", is_flag=True, help="Count a point even if its uptake is at background level.")
@place_option("--merge", _PAIR, "A point on each of two lesions that are one. Repeat it to join more.")
@place_option("--split", _PAIR, "A point on each of two touching lesions in one box. Repeat it for more parts.")
@place_option("--liver", _POINT, "Centre of the 3 cm liver reference sphere.", multiple=False)
@place_option("--blood-pool", _POINT, "Centre of the reference cylinder in the descending aorta.", multiple=False)
@references_option
@rest_normal_option
@ras_option
@click.option("--method", metavar="M", help=f"One of {', '.join(METHODS)}. The default is {Settings.method}.")
@click.option("--side-by-side", is_flag=True, help="Also write methods.csv, with every method on every box.")
@click.option("--name", "names", multiple=True, help="A lesion's name. Repeat it for each lesion, in their order.")
@ct_option
@click.option("--identify", is_flag=True, help="Put the patient's name and birth date in the report.")
@out_option
@overwrite_option
@parameter_options
@reading_options
def lesion(image: Path, out: Path, ras: bool, **given: Any) -> None:
    """Segment the lesions that you mark in IMAGE, and write their masks, figures, an overlay and a report."""
    settings = chosen_settings(given["method"], given["preset"], given["parameters"])
    _check_marks(given)
    refuse_idle_ras(ras, *(given[name] for name in _COORDINATES))
    if given["add_left_out"] and settings.method != "auto":
        raise click.UsageError("--add-left-out has no effect, since only the method auto names uptake as left out.")

    from petseg.base.box import Box
    from petseg.workflows.lesions.marks import Marks, segment_file

    def places(option: str) -> list[list[tuple[float, ...]]]:
        return [lps_points(numbers, ras) for numbers in given[option]]

    marks = Marks(
        places=[*(Box.from_corners(*corners) for corners in places("box")), *(point for (point,) in places("point"))],
        markups=given["markups"],
        candidates=given["candidates"],
        accepted=_numbers(given["accept"] or "all"),
        preset=given["preset"],
        excluded=[Box.from_corners(*corners) for corners in places("exclude")],
        not_this=[point for (point,) in places("not_this")],
        this_too=[point for (point,) in places("this_too")],
        splits=places("split"),
        merges=places("merge"),
        add_left_out=given["add_left_out"],
        confirmed=given["confirm"],
        lesion_names=given["names"],
        references={kind: lps_points(given[kind], ras)[0] for kind in ("liver", "blood_pool") if given[kind]},
        place_references=given["references"],
        references_only=not any(map(given.get, (*_MARKS, "no_lesion"))),
        rest_normal=given["rest_normal"],
    )
    choices = {name: given[name] for name in ("reading", "overwrite", "identify", "ct")}
    with progress_bar() as progress:
        findings = segment_file(
            image, marks, settings, out, compare_methods=given["side_by_side"], progress=progress, **choices
        )
    echo_findings(findings)


def _check_marks(given: dict[str, Any]) -> None:
    if bool(given["candidates"]) != bool(given["accept"]):
        raise click.UsageError("--candidates and --accept go together: no candidate counts until you accept it.")
    marked = any(map(given.get, _MARKS))
    for_references = given["references"] and not (marked or given["rest_normal"])
    if marked == given["no_lesion"] and not for_references:
        raise click.UsageError("Mark lesions with --box, --point, --markups or --candidates, or else give --no-lesion.")
    if not marked and (idle := [*filter(given.get, _FOR_LESIONS), *given["parameters"]]):
        raise click.UsageError(f"--{idle[0].replace('_', '-')} has no effect, since no lesion is marked; leave it out.")


def _numbers(text: str) -> set[int] | None:
    if text.lower() == "all":
        return None
    spans = [re.fullmatch(r"\s*(\d{1,4})\s*(?:-\s*(\d{1,4})\s*)?", part) for part in text.split(",")]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0) for span in spans]
    if not all(ranges):
        raise click.UsageError(f"--accept needs numbers such as 1,3,5-7, or all, but got {text!r}.")
    return {number for numbers in ranges for number in numbers}


def echo_findings(findings: Findings) -> None:
    from petseg.reports.columns import shown, total_columns
    from petseg.workflows.lesions.figures import figure_columns, figure_rules, lesion_figures, method_description
    from petseg.workflows.lesions.references import deauville_lines

    for number, answer in enumerate(findings.answers, 1):
        figures, rules = lesion_figures(answer), figure_rules(answer)
        click.echo(f"{answer.request.name or f'Mark {number}'}, by {method_description(answer)}")
        for column in figure_columns(findings.unit):
            if figures.get(column.key) is not None:
                click.echo(
                    f"  {column.heading:32}{shown(figures[column.key]):>10}  {rules.get(column.key, '')}".rstrip()
                )
        echo_flags(answer.flags)
    if len(findings.lesions) > 1:
        totals = asdict(findings.totals)
        click.echo("; ".join(f"{each.heading} {shown(totals[each.key])}" for each in total_columns(findings.unit)))
    for kind, each in findings.references.items():
        uptake = f"mean {shown(each.mean)}, SD {shown(each.sd)} ({findings.unit})"
        click.echo(f"{kind.replace('_', ' ').capitalize()}: {uptake}, at {shown(each.center_lps)} (LPS mm)")
    for line in deauville_lines(findings):
        click.echo(line)
    if findings.uncounted:
        click.echo(findings.uncounted.sentence(findings.unit))
    echo_flags(flag for flag in findings.flags if not any(flag in answer.flags for answer in findings.answers))
