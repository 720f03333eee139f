"""The network of `petseg.network.unet`, in PyTorch."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

CONDITIONS = 32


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


class Block(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(width, inner, gain=1.4), Convolution(inner, width, gain=0.3)
        self.condition = nn.Linear(CONDITIONS, inner)

    def forward(self, cells: Tensor, conditions: Tensor) -> Tensor:
        shift = self.condition(conditions)[:, :, None, None, None]
        return cells + self.second((self.first(cells) + shift).relu_())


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

    def export(self, path: Path) -> None:
        arrays = {name: value.numpy().astype(np.float16) for name, value in self.state_dict().items()}
        np.savez_compressed(path, **arrays)

    def load(self, path: Path) -> None:
        with np.load(path) as stored:
            self.load_state_dict({name: torch.from_numpy(stored[name]) for name in stored.files})
