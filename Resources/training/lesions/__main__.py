"""Train the lesion network on simulated scans, and write its weights. See docs/auto.md."""

from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from petseg.base.volume import Volume
from petseg.lesion.refine.looks import POSSIBLE, SURE, WEIGHTS_FILE
from petseg.lesion.request import LesionRequest
from training.body import anatomy_files, random_body
from training.lesions.cases import random_case
from training.lesions.reader import Reading, random_click, random_readings
from training.model import Network
from training.train import train, training_options

_BATCH = 8
_OPEN_READINGS = 160  # Enough that a batch seldom holds one case twice.
_CASES_PER_BODY = 25
_SMALL_MM = 15.0
_MOST_POINTS = 4
_VALIDATION_SEED = 12345
_VALIDATION_CASES = 160


class LesionCourse:
    """Each step takes some readings one look further, so the network learns from where its own answers lead."""

    def __init__(self, anatomy: Path, rng: Generator) -> None:
        self._anatomy, self._rng = anatomy, rng
        self._paths = anatomy_files(anatomy, held_out=False)
        self._body = random_body(rng, self._paths)
        self._open: list[Reading] = []

    def loss(self, network: Network) -> Tensor:
        rng = self._rng
        while len(self._open) < _OPEN_READINGS:
            if rng.random() < 1 / _CASES_PER_BODY:
                self._body = random_body(rng, self._paths)
            self._open += random_readings(rng, random_case(rng, self._body))
        batch = [self._open.pop(rng.integers(len(self._open))) for _ in range(_BATCH)]
        logits = _turned_logits(rng, network, batch)
        for reading, probability in zip(batch, logits.detach().sigmoid().numpy(), strict=True):
            self._open += self._sequels(reading, reading.look(probability))
        truth, allowed = np.stack([each.truth() for each in batch]), np.stack([each.view.allowed for each in batch])
        return _loss(logits, torch.from_numpy(truth), torch.from_numpy(allowed))

    def _sequels(self, reading: Reading, look: Volume) -> list[Reading]:
        rng, request, tumour = self._rng, reading.request, reading.case.tumour
        if tumour is None and look.voxels.max() < POSSIBLE:
            return []
        # A small lesion's edge is learned in close looks, and no point could correct it.
        small = tumour is not None and tumour.kind in ("sphere", "mass") and tumour.radius_mm < _SMALL_MM
        if not reading.is_settled(look) or (reading.looks < 4 and rng.random() < (0.7 if small else 0.15)):
            return [reading.continued(look)]
        if tumour is None or len(request.points) + len(request.not_this) >= _MOST_POINTS:
            return []
        chance = np.interp(reading.dice(look), [0.4, 0.7] if small else [0.7, 0.93], [0.5, 0.04])
        return [reading.corrected(rng, look)] if rng.random() < chance else []

    @cached_property
    def _validation(self) -> list[tuple[str, Reading]]:
        rng, paths = np.random.default_rng(_VALIDATION_SEED), anatomy_files(self._anatomy, held_out=True)
        bodies = [random_body(rng, paths) for _ in range(16)]
        readings = []
        for number in range(_VALIDATION_CASES):
            case = random_case(rng, bodies[number % len(bodies)])
            readings.append(("box" if case.tumour else "empty box", Reading(case, LesionRequest(case.box)).begun()))
            if case.tumour:
                readings.append(("click", Reading(case, LesionRequest(seed=random_click(rng, case))).begun()))
        return readings

    def validate(self, network: Network) -> str:
        rng, scores = np.random.default_rng(_VALIDATION_SEED), defaultdict(list)
        for name, reading in self._validation:
            reading, look = _followed(rng, network, reading)
            dice = reading.dice(look) if reading.case.tumour else look.voxels.max() < SURE
            scores[name].append(dice)
            if name == "click":
                if dice < 0.85:
                    reading, look = _followed(rng, network, reading.corrected(rng, look))
                scores["click and a correction"].append(reading.dice(look))
        return "Dice " + ", ".join(f"{name} {np.mean(each):.3f}" for name, each in sorted(scores.items()))


def _followed(rng: Generator, network: Network, reading: Reading) -> tuple[Reading, Volume]:
    while True:
        look = reading.look(_turned_logits(rng, network, [reading])[0].sigmoid().numpy())
        if reading.is_settled(look):
            return reading, look
        reading = reading.continued(look)


def _turned_logits(rng: Generator, network: Network, readings: list[Reading]) -> Tensor:
    """Show each view in one of the 48 swaps and flips of its axes, and turn the answers back."""
    turns = [(rng.permutation(3), tuple(np.flatnonzero(rng.random(3) < 0.5).tolist())) for _ in readings]
    channels, conditions = [], []
    for reading, (order, flipped) in zip(readings, turns, strict=True):
        evidence = reading.evidence()
        channels.append(np.flip(evidence.channels.transpose(*order, 3), flipped))
        conditions.append(np.concatenate([evidence.sizes[:, order].ravel(), evidence.given], dtype=np.float32))
    logits = network(torch.from_numpy(np.ascontiguousarray(channels)), torch.from_numpy(np.stack(conditions)))[..., 0]
    pairs = zip(logits, turns, strict=True)
    return torch.stack([each.flip(flipped).permute(*np.argsort(order)) for each, (order, flipped) in pairs])


def _loss(logits: Tensor, truth: Tensor, allowed: Tensor) -> Tensor:
    """Return cross-entropy, which calibrates, plus a soft Dice loss, which weighs small lesions like large ones."""
    found, cells = logits.sigmoid(), (1, 2, 3)
    errors, sizes = allowed * (found - truth).square(), allowed * (found.square() + truth.square())
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, allowed, reduction="none").mean(cells)
    # The root and the logarithm keep the easy cases, whose error is small, from being drowned by the ambiguous ones.
    return ((errors.sum(cells) / (sizes.sum(cells) + 10) + 0.003).sqrt() + (8 * entropy).log1p() / 4).mean()


if __name__ == "__main__":
    options = training_options(__doc__, WEIGHTS_FILE).parse_args()
    torch.manual_seed(options.seed)
    train(Network(channels=7, conditions=9, outputs=1), partial(LesionCourse, options.anatomy), options)
