"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Receives the fraction done and the step under way. It cancels the work by raising `Cancelled`."""


class Cancelled(Exception):
    """The user stopped the work."""


def no_progress(fraction: float, step: str) -> None:
    """Ignore a report."""
