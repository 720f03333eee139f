"""`petseg batch`."""

from pathlib import Path
from typing import Any

import click

from petseg.cli.lesion_options import parameter_options, ras_option, references_option, settings_for_each
from petseg.cli.options import PATH, out_option, progress_bar

SOME_FAILED = 1


@click.command(short_help="Run a list of cases on every core.")
@click.argument("cases", type=PATH, metavar="CASES.csv")
@click.option("--task", type=click.Choice(["lesion", "heart", "response"], case_sensitive=False), default="lesion")
@click.option(
    "--method", "methods", multiple=True, metavar="M", help="As for `lesion` or `heart`. Repeat it to compare several."
)
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Cases at a time. The default is one a core.")
@references_option
@ras_option
@out_option
@click.option("--overwrite", is_flag=True, help="Redo every case instead of resuming.")
@parameter_options
def batch(
    cases: Path,
    task: str,
    methods: tuple[str, ...],
    preset: str | None,
    parameters: dict[str, Any],
    references: bool,
    out: Path,
    **choices: Any,
) -> int:
    """Run the cases in CASES.csv, which has the columns id, image and, for lesions, a mark.

    A lesion's mark is a box (x0, y0, z0, x1, y1, z1), a click (px, py, pz) or a file of contours (mask).

    For --task response, the columns are id, baseline and follow_up, which name the folders of lesion results.

    Run it again to resume: only new, changed and failed cases are done.
    """
    from petseg.workflows.batch.hearts import HeartTask
    from petseg.workflows.batch.lesions import LesionTask
    from petseg.workflows.batch.responses import ResponseTask
    from petseg.workflows.batch.run import run_batch
    from petseg.workflows.batch.task import Task

    if task != "lesion" and (preset or parameters):
        raise click.UsageError(f"The lesion methods' parameters have no effect on --task {task}.")
    if task != "lesion" and references:
        raise click.UsageError(f"--references has no effect on --task {task}.")
    methods = tuple(name.strip().lower() for given in methods for name in given.split(","))
    work: list[Task]
    if task == "lesion":
        work = [LesionTask(settings, references) for settings in settings_for_each(methods, preset, parameters)]
    elif task == "heart":
        work = [HeartTask(method) for method in methods or [HeartTask.method]]
    elif methods:
        raise click.UsageError("--method has no effect on --task response, which compares finished results.")
    else:
        work = [ResponseTask()]
    with progress_bar() as progress:
        summary = run_batch(cases, out, work, progress=progress, **choices)
    for case_id, reason in (summary.not_scored | summary.failures).items():
        click.echo(f"{case_id}: {reason}", err=True)
    if summary.kept_table:
        click.echo(f"The earlier table may hold your edits, so it was kept as {summary.kept_table}.")
    done = summary.cases - len(summary.failures)
    click.echo(f"{done} of {summary.cases} cases done, {summary.resumed} of them earlier. See {out / 'index.html'}.")
    return SOME_FAILED if summary.failures or summary.not_scored else 0
