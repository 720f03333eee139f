"""The entry point: finds the commands, and turns a refusal into one sentence and status 2."""

import sys
from collections.abc import Sequence
from importlib import import_module

import click

import petseg
from petseg.base.errors import InputError

COMMANDS = ("demo", "lesion", "find", "compare", "heart", "dynamic", "convert", "export", "batch")
REFUSED = 2
INTERRUPTED = 130


class Commands(click.Group):
    """Takes each command from the function of its name in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"petseg.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(petseg.__version__, prog_name="petseg")
def cli() -> None:
    """Segment PET lesions and extract the heart. Research software, not a medical device."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        return cli.main(arguments, prog_name="petseg", standalone_mode=False) or 0
    except click.ClickException as error:
        print(error.format_message(), file=sys.stderr)
    except InputError as error:
        print(error, file=sys.stderr)
    except click.Abort:
        return INTERRUPTED
    return REFUSED
