"""PERCIST's conditions for comparing two scans."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from petseg.base.source import Source

_UNKNOWN = (None, "")
_FDG_SPELLINGS = ("fdg", "fluorodeoxyglucose", "fludeoxyglucose")


@dataclass(frozen=True)
class Condition:
    name: str
    met: bool | None
    """None if a fact is missing, so that it could not be checked."""
    detail: str


def comparability(
    before: Source, after: Source, reference: str, sul_before: float | None, sul_after: float | None
) -> list[Condition]:
    """Check two scans, given the name and mean SUL of their reference region."""
    times = before.uptake_time_min, after.uptake_time_min
    return [
        _checked(
            f"Mean SUL of the {reference} within 20 % and 0.3",
            (sul_before, sul_after),
            lambda one, other: abs(other - one) <= min(0.2 * one, 0.3),
        ),
        _checked_on_each("Uptake times of 50 to 70 min", times, lambda minutes: 50 <= round(minutes) <= 70),
        _checked("Uptake times within 15 min of each other", times, lambda one, other: abs(other - one) <= 15),
        _checked(
            "Doses within 20 %", (before.dose_mbq, after.dose_mbq), lambda one, other: abs(other - one) <= 0.2 * one
        ),
        _checked("The same scanner", (before.scanner, after.scanner), _same_text),
        _checked("The same reconstruction", (before.reconstruction, after.reconstruction), _same_text),
        _checked_on_each("FDG in both scans", (before.tracer, after.tracer), _is_fdg),
        # Not among PERCIST's conditions, but a slip in either changes SUL as a response would.
        _checked("The same sex", (before.sex, after.sex), _same_text),
        _checked(
            "Heights within 5 %", (before.height_cm, after.height_cm), lambda one, other: abs(other - one) <= 0.05 * one
        ),
    ]


def _checked(name: str, pair: tuple[Any, Any], holds: Callable[..., bool]) -> Condition:
    known = [value not in _UNKNOWN for value in pair]
    first, second = (
        "unknown" if not is_known else value if isinstance(value, str) else f"{value:.3g}"
        for value, is_known in zip(pair, known, strict=True)
    )
    return Condition(name, bool(holds(*pair)) if all(known) else None, f"{first}, then {second}")


def _checked_on_each(name: str, pair: tuple[Any, Any], holds: Callable[[Any], bool]) -> Condition:
    """One scan can fail this kind alone, whatever is known of the other."""
    condition = _checked(name, pair, lambda *both: True)
    return condition if all(holds(value) for value in pair if value not in _UNKNOWN) else replace(condition, met=False)


def _same_text(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def _is_fdg(tracer: str) -> bool:
    letters = "".join(filter(str.isalpha, tracer.casefold()))
    return any(spelling in letters for spelling in _FDG_SPELLINGS)
