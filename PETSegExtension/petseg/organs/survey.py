"""All that the PET alone tells of a scan's organs."""

from dataclasses import dataclass

import numpy as np

from petseg.base.block import Block
from petseg.base.errors import Flag
from petseg.base.volume import Volume
from petseg.organs.disease import diseased_organs, looks_like_psma
from petseg.organs.labels import NormalOrgan
from petseg.organs.layout import BodyLayout, layout_of
from petseg.organs.looking import look_at_body
from petseg.organs.normal import normal_uptake
from petseg.organs.places import place_of
from petseg.organs.plain_cases import with_cut_brain, with_hot_urine

NO_ORGANS = "no_organs"


@dataclass(frozen=True, eq=False)
class Organs:
    """The normal organs of one scan. `name_organs` makes it.

    Attributes
    ----------
    labels
        The `NormalOrgan` of each voxel of normal uptake, on the scan's grid; `labels.full()` is the whole uint8 array.
        A lesion in an organ, an organ that looks diseased and all that is in doubt are 0.
    flags
        Why an organ, or all of them, went unnamed.
    layout
        How the body lies in the scan, or None if none was recognised.
    diseased
        The organs that are too hot as a whole to be set aside.
    """

    labels: Block
    flags: tuple[Flag, ...] = ()
    layout: BodyLayout | None = None
    diseased: tuple[NormalOrgan, ...] = ()

    def region(self, organ: NormalOrgan) -> Block:
        """Return the voxels of one organ's normal uptake. The block is empty if there are none."""
        return self.labels.like(self.labels.voxels == organ).trimmed()

    def place_of(self, region: Block) -> str:
        """Return where a region lies, such as "left neck" or "liver", or "" if no body was recognised."""
        return place_of(self.layout, region) if self.layout and np.any(region.voxels) else ""


def survey(volume: Volume, *, psma: bool | None) -> Organs:
    """Return the organs of a scan. With `psma` None, its uptake tells PSMA from FDG."""
    look = look_at_body(volume)
    if look is None or (layout := layout_of(with_cut_brain(look))) is None:
        flag = Flag(NO_ORGANS, "No organs were recognised, so no uptake is set aside as normal.")
        return Organs(Block.empty(volume.grid), (flag,))
    if psma is None:
        psma = looks_like_psma(layout)
    if not psma:
        layout = with_hot_urine(layout)
    diseased = diseased_organs(layout, psma=psma)
    flags = (
        Flag("organ_in_doubt", f"The {organ.text} is not set aside, since its uptake is not clearly normal.")
        for organ in diseased
    )
    return Organs(normal_uptake(volume, layout, diseased), tuple(flags), layout, tuple(diseased))
