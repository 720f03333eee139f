"""The training loop that every network shares. It runs on one core, and resumes from its checkpoint."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from training.model import CONDITIONS, Network

_WARM_STEPS = 60
_SAVE_STEPS = 100
_AVERAGING = 0.995  # The weights that are written average the last two hundred steps or so.


class Course(Protocol):
    """What a network learns from."""

    def loss(self, network: Network) -> Tensor:
        """Return the loss on a new batch."""

    def validate(self, network: Network) -> str:
        """Return a line of scores on cases that are always the same, and never trained on."""


class Muon(torch.optim.Optimizer):
    """Momentum, made orthogonal (Jordan et al. 2024). PyTorch's own needs bfloat16, which many processors lack."""

    def __init__(self, kernels: list[torch.nn.Parameter]) -> None:
        super().__init__(kernels, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:
        rate = self.param_groups[0]["lr"]
        for kernel in self.param_groups[0]["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel)).lerp_(kernel.grad, 0.05)
            update = kernel.grad.lerp(momentum, 0.95)
            update = _orthogonal(update) if len(update) <= update.shape[1] else _orthogonal(update.T).T
            # This scale gives the update the size of Adam's, so that one learning rate serves both.
            kernel.mul_(1 - 0.05 * rate).sub_(update, alpha=rate * 0.2 * max(kernel.shape) ** 0.5)


def _orthogonal(wide: Tensor) -> Tensor:
    """Return the nearest matrix with orthonormal rows, leaving directions that hold only rounding errors small."""
    # On many eigenvalues near zero, the solver can fail in float32.
    values, vectors = (each.float() for each in torch.linalg.eigh((wide @ wide.T).double()))
    return (vectors * (values.clamp(0) + 1e-5 * values.sum() + 1e-30).rsqrt()) @ vectors.T @ wide


def training_options(description: str, weights: Path) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--anatomy", type=Path, required=True, help="the folder of organ maps")
    parser.add_argument("--checkpoint", type=Path, required=True, help="training resumes from this file if it exists")
    parser.add_argument("--start", type=Path, help="weights to begin with, if there is no checkpoint yet")
    parser.add_argument("--out", type=Path, default=weights)
    parser.add_argument("--steps", type=int, required=True, help="the step at which to end")
    parser.add_argument("--anneal", type=int, required=True, help="over this many last steps, the rate falls to zero")
    parser.add_argument("--rate", type=float, default=7e-4)
    parser.add_argument("--validate-every", type=int, default=1500)
    parser.add_argument("--bfloat16", action="store_true", help="quicker where the processor has it, slower elsewhere")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def train(network: Network, course_from: Callable[[np.random.Generator], Course], options: argparse.Namespace) -> None:
    """Train up to `options.steps`. To go on later, run again with more steps."""
    torch.set_flush_denormal(True)
    if options.start:
        network.load(options.start)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGING), use_buffers=True).eval()
    kernels = [each for each in network.parameters() if each.ndim == 2 and each.shape[1] > CONDITIONS]
    others = [each for each in network.parameters() if each.ndim == 1 or each.shape[1] <= CONDITIONS]
    optimisers = [Muon(kernels), torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0)]
    kept = [network, average, *optimisers]
    done = 0
    if options.checkpoint.exists():
        done, *states = torch.load(options.checkpoint)
        for each, state in zip(kept, states, strict=True):
            each.load_state_dict(state)
    course, losses = course_from(np.random.default_rng([options.seed, done])), []
    for step, rate in _schedule(done, options):
        with torch.autocast("cpu", enabled=options.bfloat16):
            loss = course.loss(network)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if step % _SAVE_STEPS == 0 or step == options.steps:
            print(f"step {step}: loss {np.mean(losses[-_SAVE_STEPS:]):.4f}", flush=True)
            partial = options.checkpoint.with_suffix(".partial")
            torch.save([step, *(each.state_dict() for each in kept)], partial)
            partial.replace(options.checkpoint)
            average.module.export(options.out)
        if step % options.validate_every == 0 or step == options.steps:
            with torch.no_grad():
                print(f"step {step}: {course.validate(average.module)}", flush=True)


def _schedule(done: int, options: argparse.Namespace) -> Iterator[tuple[int, float]]:
    for step in range(done + 1, options.steps + 1):
        yield step, options.rate * min(step / _WARM_STEPS, 1, (options.steps + 1 - step) / options.anneal)
