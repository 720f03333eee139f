"""Options for places and for a lesion method."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

import click

from petseg.cli.options import PATH
from petseg.lesion.settings import PARAMETERS, PRESETS, Settings

ct_option = click.option(
    "--ct", type=PATH, metavar="IMAGE", help="A CT to draw the contours on, if it is not among the PET's files."
)
ras_option = click.option("--ras", is_flag=True, help="Read typed coordinates as RAS, as Slicer shows them, not LPS.")
references_option = click.option(
    "--references", is_flag=True, help="Place the liver and blood-pool regions that are not given."
)
rest_normal_option = click.option(
    "--rest-normal", is_flag=True, help="For the Deauville score: you have seen all other uptake, and none is disease."
)


def refuse_idle_ras(ras: bool, *coordinates: object) -> None:
    """Refuse --ras if none of the options that take coordinates was given."""
    if ras and not any(coordinates):
        raise click.UsageError("--ras has no effect, since no coordinates were typed; files state their own.")


def place_option(flag: str, metavar: str, description: str, *, multiple: bool = True) -> Callable:
    """Return an option that takes as many millimetre coordinates as `metavar` has words."""
    count = len(metavar.split())
    return click.option(flag, type=float, nargs=count, multiple=multiple, metavar=metavar, help=description)


def lps_points(numbers: Sequence[float], ras: bool) -> list[tuple[float, ...]]:
    """Return typed numbers as one LPS point for every three."""
    from petseg.base.box import as_point, to_lps

    points = (numbers[start : start + 3] for start in range(0, len(numbers), 3))
    return [as_point(to_lps(point, ras)) for point in points]


def parameter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --preset and an option for each parameter. The command gets those given as one dict, `parameters`."""

    @wraps(command)
    def with_parameters(**arguments: Any) -> Any:
        given = {name: value for name in PARAMETERS if (value := arguments.pop(name)) is not None}
        return command(**arguments, parameters=given)

    for name, each in reversed(PARAMETERS.items()):
        description = f"{each.help} For {', '.join(each.methods)}; {each.low} to {each.high}, default {each.default}."
        kind = int if each.whole else float
        click.option(f"--{name.replace('_', '-')}", type=kind, metavar="N", help=description)(with_parameters)
    presets = click.Choice(PRESETS, case_sensitive=False)
    return click.option("--preset", type=presets, help="lymphoma measures every lesion at SUV 4.")(with_parameters)


def chosen_settings(method: str | None, preset: str | None, parameters: dict[str, Any]) -> Settings:
    return settings_for_each([method] if method else [], preset, parameters)[0]


def settings_for_each(methods: Sequence[str], preset: str | None, parameters: dict[str, Any]) -> list[Settings]:
    """Return each method's settings, or refuse a choice that would have no effect on any."""
    if methods and preset:
        raise click.UsageError("Give either --method or --preset, not both.")
    plain = [Settings(method.lower()) for method in methods] or [PRESETS[preset] if preset else Settings()]
    for name in parameters.keys() - {name for each in plain for name in each.parameters()}:
        names = " or ".join(each.method for each in plain)
        raise click.UsageError(f"--{name.replace('_', '-')} has no effect on the method {names}.")
    return [
        replace(each, **{name: parameters[name] for name in parameters.keys() & each.parameters()}) for each in plain
    ]
