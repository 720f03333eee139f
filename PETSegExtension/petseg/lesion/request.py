"""All that a user says about one lesion. With the scan, it repeats the result."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from petseg.base.box import Box, Point, as_point, moved_points
from petseg.lesion.settings import Settings


@dataclass(frozen=True)
class LesionRequest:
    box: Box
    settings: Settings = field(default_factory=Settings)
    name: str = ""
    excluded: tuple[Box, ...] = ()
    """Regions that are never lesion."""
    not_this: tuple[Point, ...] = ()
    """Points on hot neighbours. Each takes away all that lies on its side of the valley in uptake."""
    seed: Point | None = None
    """A point on the lesion. Thresholds grow from the top of its hill, and `not_this` points compete with it."""

    def transformed(self, lps_to_lps: np.ndarray) -> LesionRequest:
        """Return the request for a scan that was moved by a 4 × 4 matrix."""

        def moved(point: Point) -> Point:
            return as_point(moved_points(lps_to_lps, point))

        return replace(
            self,
            box=self.box.transformed(lps_to_lps),
            excluded=tuple(box.transformed(lps_to_lps) for box in self.excluded),
            not_this=tuple(map(moved, self.not_this)),
            seed=moved(self.seed) if self.seed else None,
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "method": self.settings.method,
            "parameters": self.settings.parameters(),
            "box": asdict(self.box),
            "excluded": [asdict(box) for box in self.excluded],
            "not_this": self.not_this,
            "seed": self.seed,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> LesionRequest:
        return cls(
            box=Box(**stored["box"]),
            settings=Settings(stored["method"], **stored["parameters"]),
            name=stored["name"],
            excluded=tuple(Box(**box) for box in stored["excluded"]),
            not_this=tuple(as_point(point) for point in stored["not_this"]),
            seed=stored["seed"] and as_point(stored["seed"]),
        )
