"""What the network is shown of a region. Training and use share this code."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from petseg.base.block import bounding_window
from petseg.base.volume import Volume
from petseg.lesion.refine.frame import Frame

_FIT_MARGIN_MM = 4.0  # More than a first look misplaces an edge by.


@dataclass(frozen=True, eq=False)
class Evidence:
    frame: Frame
    channels: np.ndarray
    """Shaped (cells, cells, cells, 4): linear uptake, compressed uptake, the region, the chain's lesion fraction."""
    scales: np.ndarray
    """Shaped (2, 3): the logarithms of the cell's and the voxel's size along each axis."""


def gather_evidence(volume: Volume, region: np.ndarray, chain_fraction: np.ndarray) -> Evidence:
    """Resample a region that frames a lesion. Nothing in the result depends on the unit of uptake."""
    spacing_mm = volume.grid.spacing_mm
    frame = Frame.around(region, spacing_mm)
    uptake, framed, chain = frame.sample(volume.voxels, region, chain_fraction)
    within = framed >= framed.max() / 2
    peak = max(ndimage.uniform_filter(uptake, 3)[within].max(), 1e-3 * np.abs(uptake).max(), np.finfo("f4").tiny)
    uptake = uptake / peak
    floor = np.median(uptake[::2, ::2, ::2])
    linear = ((uptake - floor) / max(1 - floor, 0.3)).clip(-1.5, 2.5)
    # Relative to the usual level, so that a faint lesion stays visible beside a bladder fifty times as hot.
    compressed = np.arcsinh(2 * uptake / max(np.median(uptake[within]), 0.005)) - 1.5
    cell_mm = frame.step * spacing_mm
    voxel_mm = np.maximum(spacing_mm, cell_mm / 2)  # The frame shows nothing of voxels finer than this.
    channels = np.stack([2 * linear, 0.7 * compressed, framed - 0.5, chain / 2], axis=-1, dtype=np.float32)
    return Evidence(frame, channels, np.log(np.stack([cell_mm, voxel_mm]) / 3).astype(np.float32))


def fitted_region(lesion: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Return the block that frames a lesion closely, as a mask."""
    margins = np.rint(_FIT_MARGIN_MM / spacing_mm).astype(int).clip(1)
    pairs = zip(bounding_window(lesion), margins, strict=True)
    region = np.zeros_like(lesion)
    region[tuple(slice(max(part.start - margin, 0), part.stop + margin) for part, margin in pairs)] = True
    return region
