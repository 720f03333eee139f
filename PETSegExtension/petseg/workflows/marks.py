"""Turning the places that a user marks into requests."""

from collections.abc import Sequence
from dataclasses import replace

from petseg.base.box import Box, Point
from petseg.base.errors import InputError
from petseg.base.volume import Volume
from petseg.lesion.patch import CONTEXT_MM
from petseg.lesion.request import LesionRequest
from petseg.lesion.settings import Settings
from petseg.workflows.click import request_at
from petseg.workflows.lesion import split_request


def requests_for(volume: Volume, marks: Sequence[tuple[str, Box | Point]], settings: Settings) -> list[LesionRequest]:
    """Return a request for each named box, and for each named click."""
    return [
        LesionRequest(place, settings, name) if isinstance(place, Box) else request_at(volume, place, settings, name)
        for name, place in marks
    ]


def corrected(
    requests: Sequence[LesionRequest],
    excluded: Sequence[Box] = (),
    not_this: Sequence[Point] = (),
    splits: Sequence[tuple[Point, Point]] = (),
) -> list[LesionRequest]:
    """Apply corrections that were given for a whole scan to the boxes that they concern."""

    def near(box: Box, point: Point) -> bool:
        return box.grown(CONTEXT_MM).contains(point)

    if any(not any(near(request.box, point) for request in requests) for point in not_this):
        raise InputError(f"A “not this” point must lie in a box or within {CONTEXT_MM:g} mm of one.")
    result = [
        replace(each, excluded=(*each.excluded, *excluded), not_this=tuple(p for p in not_this if near(each.box, p)))
        for each in requests
    ]
    for pair in splits:
        holder = next((index for index, each in enumerate(result) if all(map(each.box.contains, pair))), None)
        if holder is None:
            raise InputError("Both points of a split must lie in one box.")
        result[holder : holder + 1] = split_request(result[holder], *pair)
    return result
