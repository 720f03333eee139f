"""Options and output that several commands share."""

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
    """Yield a callback that draws a bar on a terminal once the work has taken a second."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(total=1, delay=1, leave=False, disable=None, bar_format=layout) as bar:

        def report(fraction: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(fraction - bar.n)

        yield report


def echo_flags(flags: Iterable[Flag]) -> None:
    for flag in flags:
        click.echo(f"Note: {flag.message}")
