"""Train the learned prior on simulated scans, and write its weights. See docs/auto.md."""

import argparse
from collections import deque
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from petseg.lesion.refine.network import WEIGHTS_FILE
from training.cases import random_case
from training.examples import Example, examples_of
from training.model import CONDITIONS, Network

# Steps and peak learning rate. Each round draws new cases, and starts from the weights that the last one wrote.
_ROUNDS = ((27_000, 1.5e-3), (46_000, 1e-3))
_BATCH = 8
_POOL = 3000  # Each step simulates one case, so each example is used about four times, differently turned.
_WARM_STEPS = 100
_REPORT_STEPS = 500


def loss_of(logits: Tensor, truth: Tensor) -> Tensor:
    """Return cross-entropy, which calibrates, plus a soft Dice loss, which weighs small lesions like large ones."""
    found, cells = logits.sigmoid(), (1, 2, 3)
    overlap = (found - truth).square().sum(cells) / ((found.square() + truth.square()).sum(cells) + 10)
    # The root keeps the easy cases, whose error is small, from being drowned by the ambiguous ones.
    return (overlap + 0.003).sqrt().mean() + 2 * functional.binary_cross_entropy_with_logits(logits, truth)


def _optimisers(network: Network) -> list[torch.optim.Optimizer]:
    """Return Muon for the inner kernels, on which it converges faster than Adam, and Adam for the rest."""
    kernels = [each for each in network.parameters() if each.ndim == 2 and each.shape[1] > CONDITIONS]
    others = [each for each in network.parameters() if each.ndim == 1 or each.shape[1] <= CONDITIONS]
    return [
        torch.optim.Muon(kernels, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0),
    ]


def _batch(rng: Generator, pool: deque[Example]) -> tuple[Tensor, Tensor]:
    chosen = [pool[index].turned(rng) for index in rng.integers(len(pool), size=_BATCH)]
    cells, scales = np.stack([each.cells for each in chosen]), np.stack([each.scales for each in chosen])
    return torch.from_numpy(cells), torch.from_numpy(scales)


def train_round(number: int, seed: int, out: Path) -> None:
    steps, learning_rate = _ROUNDS[number]
    rng = np.random.default_rng(seed + number)
    torch.manual_seed(seed + number)
    torch.set_flush_denormal(True)
    network = Network()
    if number:
        network.load(out)
    optimisers = _optimisers(network)
    pool: deque[Example] = deque(maxlen=_POOL)
    while len(pool) < _POOL // 10:
        pool.extend(examples_of(rng, random_case(rng)))
    losses = []
    for step in range(1, steps + 1):
        pool.extend(examples_of(rng, random_case(rng)))
        cells, scales = _batch(rng, pool)
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(cells[..., :-1].bfloat16(), scales)
        loss = loss_of(logits.float(), cells[..., -1].float())
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate * min(step / _WARM_STEPS, 1) * (1.01 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if step % _REPORT_STEPS == 0 or step == steps:
            print(f"round {number}, step {step} of {steps}: loss {np.mean(losses[-_REPORT_STEPS:]):.4f}", flush=True)
            network.export(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--from-round", type=int, default=0, help="above 0, go on from the weights in --out")
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE)
    options = parser.parse_args()
    for number in range(options.from_round, len(_ROUNDS)):
        train_round(number, options.seed, options.out)


if __name__ == "__main__":
    main()
