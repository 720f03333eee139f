"""How long work reports on itself."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Progress = Callable[[float, str], None]
"""Receives the fraction done and the step under way. It cancels the work by raising `Cancelled`."""


class Cancelled(Exception):
    """The user stopped the work."""


def no_progress(fraction: float, step: str) -> None:
    """Ignore a report."""


def tracked(items: Sequence[Item], progress: Progress, step: str) -> Iterator[Item]:
    """Yield the items, and report before each."""
    for done, item in enumerate(items):
        progress(done / len(items), step)
        yield item
