"""The learned prior: a small residual 3D U-Net, run in NumPy. Resources/training holds its twin in PyTorch.

Arrays are shaped (k, j, i, channels). A kernel is a matrix shaped (outputs, k × j × i × inputs).
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
WEIGHTS_VERSION = 2  # Results name it, so that a response can tell reads by different weights.
_LEVELS = 3


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS_FILE) as stored:
        return {name: np.ascontiguousarray(stored[name].T, np.float32) for name in stored.files}


def _linear(name: str, values: np.ndarray) -> np.ndarray:
    return values @ _weights()[f"{name}.weight"] + _weights()[f"{name}.bias"]


def _convolve(name: str, cells: np.ndarray, size: int = 3, stride: int = 1) -> np.ndarray:
    """Convolve with zero padding. Windows are copied out within slices only, since copying costs more than BLAS."""
    side = len(cells) // stride
    padded = np.pad(cells, [((size - stride) // 2,) * 2] * 3 + [(0, 0)])
    windows = np.moveaxis(sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride], 3, -1)
    phases = [windows[phase::stride].reshape(-1, windows[0, 0, 0].size) for phase in range(stride)]
    result = np.tile(_weights()[f"{name}.bias"], (side**3, 1))
    for offset, kernel in enumerate(np.split(_weights()[f"{name}.weight"], size)):
        result += phases[offset % stride][offset // stride * side**2 :][: side**3] @ kernel
    return result.reshape(side, side, side, -1)


def _block(name: str, cells: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    inner = _convolve(f"{name}.first", cells) + _linear(f"{name}.condition", conditions)
    return cells + _convolve(f"{name}.second", np.maximum(inner, 0))


def _unfold(cells: np.ndarray) -> np.ndarray:
    """Spread each cell's channels over eight cells of half the size."""
    side = len(cells)
    return cells.reshape(side, side, side, 2, 2, 2, -1).transpose(0, 3, 1, 4, 2, 5, 6).reshape(*[2 * side] * 3, -1)


def lesion_probability(channels: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return the probability of lesion in each cell, from the fields of an `Evidence`."""
    conditions = np.maximum(_linear("scales", 2 * scales.ravel()), 0)
    cells, skips = channels, []
    for level in range(_LEVELS):
        cells = _block(f"down.{level}", _convolve(f"shrink.{level}", cells, 2 if level else 4, 2), conditions)
        skips.append(cells)
    for level in reversed(range(_LEVELS)):
        cells = _unfold(_linear(f"grow.{level}", _block(f"up.{level}", cells, conditions)))
        if level:
            cells += skips[level - 1]
    return expit(cells[..., 0])
