"""The network of `petseg.network.unet`, in PyTorch."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

CONDITIONS = 32
_LEAST_VARIANCE = 1e-5
_SETTLING_BATCHES = 40
_KERNEL_LENGTH = 2.0  # Of a unit's weights before its renormalisation. It sets how fast they turn.


class Convolution(nn.Module):
    """A convolution whose kernel is kept as the matrix that Muon and NumPy both want."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1, gain: float = 1.0) -> None:
        super().__init__()
        fan_in = size**3 * inputs
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * gain / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.size, self.stride = size, stride

    def forward(self, cells: Tensor) -> Tensor:
        kernel = self.weight.view(len(self.weight), self.size, self.size, self.size, -1).permute(0, 4, 1, 2, 3)
        return functional.conv3d(cells, kernel, self.bias, self.stride, (self.size - self.stride) // 2)


class Renormalisation(nn.Module):
    """Batch renormalisation (Ioffe 2017), without which the deep blocks' units all stop firing.

    It scales by running statistics, so it answers as the stored weights will, but learns through those of the batch.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain, self.level = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.mean, self.deviation = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))
        self.batches = nn.Buffer(torch.zeros(()))

    def affine(self) -> tuple[Tensor, Tensor]:
        """Return the factor and the offset that it applies to each channel."""
        factor = self.gain / self.deviation
        return factor, self.level - factor * self.mean

    def forward(self, cells: Tensor) -> Tensor:
        with torch.no_grad():
            mean, variance = torch.batch_norm_update_stats(cells.float(), None, None, 0)
            deviation = (variance + _LEAST_VARIANCE).sqrt()
            if self.training:
                self._follow(mean, deviation)
        factor, offset = self.affine()
        return functional.batch_norm(
            cells, None, None, factor * deviation, offset + factor * mean, training=True, eps=_LEAST_VARIANCE
        )

    def _follow(self, mean: Tensor, deviation: Tensor) -> None:
        factor, offset = self.affine()
        self.batches += 1
        share = 1 / min(float(self.batches), _SETTLING_BATCHES)
        self.mean.lerp_(mean, share)
        self.deviation.lerp_(deviation, share)
        if self.batches <= _SETTLING_BATCHES:  # So that loaded weights go on giving what they gave.
            self.gain.copy_(factor * self.deviation)
            self.level.copy_(offset + factor * self.mean)


class Block(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(width, inner, gain=1.4), Convolution(inner, width, gain=0.3)
        self.condition, self.scaled = nn.Linear(CONDITIONS, inner), Renormalisation(inner)

    def forward(self, cells: Tensor, conditions: Tensor) -> Tensor:
        shift = self.condition(conditions)[:, :, None, None, None]
        return cells + self.second((self.scaled(self.first(cells)) + shift).relu_())


def _unfold(cells: Tensor) -> Tensor:
    """Spread each cell's channels over eight cells of half the size."""
    batch, _, *sides = cells.shape
    split = cells.permute(0, 2, 3, 4, 1).reshape(batch, *sides, 2, 2, 2, -1).permute(0, 1, 4, 2, 5, 3, 6, 7)
    return split.reshape(batch, *(2 * side for side in sides), -1).permute(0, 4, 1, 2, 3)


class Network(nn.Module):
    def __init__(self, channels: int, conditions: int, outputs: int) -> None:
        super().__init__()
        self.conditions = nn.Linear(conditions, CONDITIONS)
        widths = (32, 64, 96)
        self.shrink = nn.ModuleList(
            [Convolution(channels, 32, 4, 2), Convolution(32, 64, 2, 2), Convolution(64, 96, 2, 2)]
        )
        self.down = nn.ModuleList([Block(32, 16), Block(64, 48), Block(96, 64)])
        self.up = nn.ModuleList([Block(32, 32), Block(64, 48), Block(96, 64)])
        self.grow = nn.ModuleList(
            Convolution(width, 8 * finer, 1, gain=0.5) for width, finer in zip(widths, (outputs, *widths), strict=False)
        )
        nn.init.constant_(self.grow.get_parameter("0.bias"), -2.5)

    def forward(self, channels: Tensor, conditions: Tensor) -> Tensor:
        """Return logits shaped (batch, k, j, i, outputs), from channels shaped (batch, k, j, i, channels)."""
        conditions = self.conditions(conditions).relu()
        cells, skips = channels.permute(0, 4, 1, 2, 3), []
        for shrink, block in zip(self.shrink, self.down, strict=True):
            cells = block(shrink(cells), conditions)
            skips.append(cells)
        for level in (2, 1, 0):
            cells = _unfold(self.grow[level](self.up[level](cells, conditions)))
            if level:
                cells = cells + skips[level - 1]
        return cells.permute(0, 2, 3, 4, 1).float()

    @torch.no_grad()
    def export(self, path: Path) -> None:
        """Write the weights, with each renormalisation folded into the convolution before it."""
        values = {name: value for name, value in self.state_dict().items() if ".scaled." not in name}
        for name, block in self.named_modules():
            if isinstance(block, Block):
                factor, offset = block.scaled.affine()
                values[f"{name}.first.weight"] = block.first.weight * factor[:, None]
                values[f"{name}.first.bias"] = block.first.bias * factor + offset
        np.savez_compressed(path, **{name: value.numpy().astype(np.float16) for name, value in values.items()})

    @torch.no_grad()
    def load(self, path: Path) -> None:
        with np.load(path) as stored:
            self.load_state_dict(self.state_dict() | {name: torch.from_numpy(stored[name]) for name in stored.files})
        for block in (*self.down, *self.up):
            stretch = _KERNEL_LENGTH / block.first.weight.norm(dim=1)
            block.first.weight *= stretch[:, None]
            block.first.bias *= stretch
            block.scaled.deviation.copy_(stretch)
