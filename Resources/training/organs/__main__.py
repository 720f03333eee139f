"""Train the organ network on simulated scans, and write its weights. See docs/organs.md."""

from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from petseg.organs.evidence import CELL_MM, CHANNELS, IN_VIEW, NO_CONDITIONS, channels_of, tissue_level
from petseg.organs.labels import AORTA, CLASSES, LESION, NormalOrgan
from petseg.organs.looking import WEIGHTS_FILE
from training.body import Part, anatomy_files
from training.model import Network
from training.organs.details import DetailedBody
from training.organs.scans import Scan, random_patient, random_scan
from training.train import train, training_options

_PATIENTS = 80  # Kept at a time. Building one costs as much as several scans of it.
_STEPS_PER_PATIENT = 9
_VALIDATION_SEED = 12345
# Scans in a batch, their cells in (k, j, i), and how often: slabs, long views, and wide ones with the arms.
# A batch has at least two, since PyTorch convolves a single image several times more slowly.
_BATCHES = {(2, 24, 32, 40): 0.58, (2, 32, 32, 40): 0.3, (2, 48, 32, 40): 0.06, (2, 24, 40, 56): 0.06}
_FIRST_LOOKS = 0.3  # The share of scans that come with no height, as on the first look at a real one.


class OrganCourse:
    def __init__(self, anatomy: Path, rng: Generator) -> None:
        self._anatomy, self._rng = anatomy, rng
        self._paths = anatomy_files(anatomy, held_out=False)
        self._patients: list[DetailedBody] = []

    def loss(self, network: Network) -> Tensor:
        rng = self._rng
        if len(self._patients) < _PATIENTS / 4 or rng.random() < 1 / _STEPS_PER_PATIENT:
            self._patients = [random_patient(rng, self._paths), *self._patients[: _PATIENTS - 1]]
        count, *shape = rng.choice(list(_BATCHES), p=list(_BATCHES.values()))
        scans = [
            random_scan(rng, self._patients[number], tuple(shape), np.full(3, CELL_MM), rng.integers(4 + shape[0] // 4))
            for number in rng.integers(len(self._patients), size=count)
        ]
        return _loss(*_seen(rng, network, scans))

    @cached_property
    def _validation(self) -> list[Scan]:
        rng, paths = np.random.default_rng(_VALIDATION_SEED), anatomy_files(self._anatomy, held_out=True)
        return [random_scan(rng, random_patient(rng, paths), (112, 32, 48), np.full(3, CELL_MM), 20) for _ in range(8)]

    def validate(self, network: Network) -> str:
        rng, counts = np.random.default_rng(_VALIDATION_SEED), np.zeros((CLASSES, CLASSES))
        for first in range(0, len(self._validation), 2):
            outputs, truth, *_ = _seen(rng, network, self._validation[first : first + 2])
            np.add.at(counts, (truth.numpy(), outputs.argmax(1).numpy()), 1)
        dice = 2 * counts.diagonal() / (counts.sum(0) + counts.sum(1) + 1)
        lost = counts[LESION, list(NormalOrgan)].sum() / counts[LESION].sum()
        return f"Dice by class {dice.round(2).tolist()}, lesion cells called an organ {lost:.3f}"


def _seen(rng: Generator, network: Network, scans: list[Scan]) -> list[Tensor]:
    """Return the outputs, class and weight of a sample of the scans' cells."""
    channels = np.stack([_channels(rng, scan) for scan in scans])
    outputs = network(torch.from_numpy(channels), torch.from_numpy(np.tile(NO_CONDITIONS, (len(scans), 1))))
    samples = [_sample(rng, scan, each[..., IN_VIEW] > 0) for scan, each in zip(scans, channels, strict=True)]
    chosen, truth, weights = (torch.from_numpy(np.concatenate(each)) for each in zip(*samples, strict=True))
    outputs = outputs.reshape(-1, CLASSES).index_select(0, chosen.nonzero()[:, 0])
    return [outputs, truth.long(), weights.float()]


def _channels(rng: Generator, scan: Scan) -> np.ndarray:
    in_view = np.ones(scan.suv.shape, bool)
    if rng.random() < 0.5:  # A real scan is padded to whole blocks of cells.
        in_view[: rng.integers(5)] = in_view[len(in_view) - rng.integers(5) :] = False
    # A slab stands for part of a longer scan, whose level is that of muscle. In a slab of the head, it is the brain's.
    level = scan.levels[Part.SOFT] if rng.random() < 0.85 else tissue_level(scan.suv[::2, ::2, ::2])
    level *= np.exp(rng.normal(0, 0.17))
    above_dome_mm = None if rng.random() < _FIRST_LOOKS else scan.above_dome_mm + rng.normal(0, 14)
    return channels_of(scan.suv / np.float32(level), in_view, above_dome_mm)


def _sample(rng: Generator, scan: Scan, in_view: np.ndarray) -> tuple[np.ndarray, ...]:
    """Choose every hot cell and some of the others. Return the flat mask of them, their classes and their weights."""
    chance = np.where(scan.suv > 0.15, 0.25, 0.03) + 0.25 * (scan.classes > 0) + (scan.suv > 2.5) + (scan.numbers > 0)
    chance[scan.classes == NormalOrgan.BRAIN] = 0.4  # It is large, and easy.
    chosen = (rng.random(chance.shape, np.float32) < chance) & in_view
    # A lesion called normal is the worst error, and a small one matters as much as a large one.
    sizes = np.bincount(scan.numbers.ravel())
    weights, truth = np.append(1, 0.9 + 7 / np.sqrt(sizes[1:] + 4))[scan.numbers[chosen]], scan.classes[chosen]
    weights[np.isin(truth, (NormalOrgan.URETERS, NormalOrgan.SALIVARY_GLANDS, NormalOrgan.BLADDER, AORTA))] = 1.5
    return chosen.ravel(), truth, weights


def _loss(outputs: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Return weighted cross-entropy, plus a soft Dice loss that weighs small organs like large ones."""
    logs = outputs.log_softmax(1)
    entropy = (functional.nll_loss(logs, truth, reduction="none") * weights).sum() / weights.sum()
    found, wanted = logs.exp(), functional.one_hot(truth, CLASSES).float()
    overlap = (found - wanted).square().sum(0) / (found.square().sum(0) + wanted.sum(0) + 30)
    return entropy + overlap.mean()


if __name__ == "__main__":
    options = training_options(__doc__, WEIGHTS_FILE).parse_args()
    torch.manual_seed(options.seed)
    network = Network(channels=CHANNELS, conditions=len(NO_CONDITIONS), outputs=CLASSES)
    train(network, partial(OrganCourse, options.anatomy), options)
