"""The choices in separating a dynamic scan, declared once for the panel, the command line and Python."""

from dataclasses import dataclass

from petseg.base.errors import InputError

COMPONENT_RANGE = (3, 8)
MARGIN_RANGE_MM = (0.0, 50.0)
CARDIAC = ("right ventricle", "left ventricle", "myocardium")
COMPONENTS_HELP = "The three cardiac components, and others for the liver and whatever else the margin takes in."
MARGIN_HELP = "Room round the heart for breathing, and for movement between the two scans."


@dataclass(frozen=True)
class DynamicSettings:
    components: int = 4
    margin_mm: float = 10.0

    def __post_init__(self) -> None:
        fewest, most = COMPONENT_RANGE
        if self.components not in range(fewest, most + 1):
            raise InputError(f"The number of components must be from {fewest} to {most}, but is {self.components}.")
        if not MARGIN_RANGE_MM[0] <= self.margin_mm <= MARGIN_RANGE_MM[1]:
            raise InputError(f"The margin must be from 0 to {MARGIN_RANGE_MM[1]:g} mm, but is {self.margin_mm:g}.")
