"""Training examples: what the network is shown of a case, with the answer."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from petseg.base.block import bounding_window
from petseg.lesion.fhmc import level_map
from petseg.lesion.refine.evidence import fitted_region, gather_evidence
from training.canvas import log_uniform
from training.cases import Case


@dataclass(frozen=True, eq=False)
class Example:
    cells: np.ndarray
    """The evidence's channels, then the share of each cell that is lesion."""
    scales: np.ndarray

    def turned(self, rng: Generator) -> "Example":
        """Return one of the 48 swaps and flips of the axes."""
        order = rng.permutation(3)
        flipped = tuple(np.flatnonzero(rng.random(3) < 0.5).tolist())
        return Example(np.flip(self.cells.transpose(*order, 3), flipped), self.scales[:, order])


def examples_of(rng: Generator, case: Case) -> list[Example]:
    """Return the first look, at the reader's box, and a later one, at a region fitted to an imperfect result."""
    patch = case.patch
    fuzzy_levels = int(rng.choice([1, 2, 3, 4, 5], p=[0.12, 0.7, 0.1, 0.04, 0.04]))
    iterations = round(log_uniform(rng, 1, 20))
    levels = level_map(patch.volume.voxels, patch.inside, fuzzy_levels=fuzzy_levels, max_iterations=iterations)
    fitted = fitted_region(_rough_result(rng, case), patch.volume.grid.spacing_mm) & patch.inside
    regions = [patch.inside, fitted] if fitted.any() else [patch.inside]
    return [_example(case, region, levels / (fuzzy_levels + 1)) for region in regions]


def _rough_result(rng: Generator, case: Case) -> np.ndarray:
    """Return a block that misjudges the lesion by more than a first look does, lest the network copy its size."""
    volume, inside = case.patch.volume, case.patch.inside
    if case.tumour is None:  # A false alarm, at the hottest spot.
        smooth = np.where(inside, ndimage.uniform_filter(volume.voxels, 3), -np.inf)
        lesion, radius_mm = smooth == smooth.max(), 0.0
        growth_mm = rng.uniform(0, 12)
    else:
        lesion, radius_mm = (case.depth_mm() > 0) & inside, case.tumour.radius_mm
        growth_mm = rng.normal(0, 1.5 + 0.05 * radius_mm)
    moves_mm = growth_mm + rng.normal(size=(3, 2)) * (0.8 + 0.05 * radius_mm) * rng.choice([0.5, 1, 2.5])
    window = []
    for part, (before, after) in zip(bounding_window(lesion), moves_mm / volume.grid.spacing_mm[:, None], strict=True):
        start = int(np.clip(round(part.start - before), 0, part.stop - 1))
        window.append(slice(start, max(round(part.stop + after), start + 1)))
    rough = np.zeros_like(inside)
    rough[tuple(window)] = True
    return rough


def _example(case: Case, region: np.ndarray, chain_fraction: np.ndarray) -> Example:
    evidence = gather_evidence(case.patch.volume, region, chain_fraction)
    pairs = zip(evidence.frame.positions(), case.positions, strict=True)
    depth_mm = case.depth_mm([np.interp(cells, np.arange(len(voxels)), voxels) for cells, voxels in pairs])
    cell_mm = (evidence.frame.step * case.patch.volume.grid.spacing_mm).mean()
    truth = (0.5 + depth_mm / cell_mm).clip(0, 1)
    return Example(np.concatenate([evidence.channels, truth[..., None]], axis=-1, dtype=np.float16), evidence.scales)
