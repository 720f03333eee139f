"""`petseg demo`."""

from pathlib import Path

import click

from petseg.cli.options import out_option, overwrite_option, progress_bar


@click.command(short_help="Run both jobs on built-in phantoms.")
@out_option
@overwrite_option
def demo(out: Path, overwrite: bool) -> None:
    """Segment a lesion and extract a heart from generated scans, and keep those scans to try other commands on."""
    from petseg.workflows.demo import run_demo

    with progress_bar() as progress:
        results, curves = run_demo(out, overwrite=overwrite, progress=progress)
    for each in results:
        figures = f"{each.volume_ml:.1f} ml for a true {each.true_volume_ml:.1f} ml, Dice {each.dice:.2f}"
        click.echo(f"{each.name.title()}: {figures}. See {each.picture}")
    click.echo(f"Curves: see {curves}" if curves else "Curves: not made, since they need scikit-learn.")
    click.echo(f"The scans are in {out / 'inputs'}")
