"""Options and output that several commands share."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from petseg.base.errors import Flag
from petseg.base.progress import Progress

PATH = click.Path(path_type=Path, readable=False)  # The workflows say what is wrong with a path.
image_argument = click.argument("image", type=PATH)
out_option = click.option("--out", type=PATH, required=True, metavar="DIR", help="Folder for the results.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace earlier results.")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback that draws a bar: on a terminal after a second, and in a log once a minute."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    delay_s, interval_s = (1, 0.1) if sys.stderr.isatty() else (60, 60)
    with tqdm(total=1, delay=delay_s, mininterval=interval_s, miniters=0, leave=False, bar_format=layout) as bar:

        def report(fraction: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(fraction - bar.n)

        yield report


def echo_flags(flags: Iterable[Flag]) -> None:
    for flag in flags:
        click.echo(f"Note: {flag.message}")
