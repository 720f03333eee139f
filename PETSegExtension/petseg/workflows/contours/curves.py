"""The time-activity curves of a user's regions on a dynamic scan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from petseg.base.block import Block, joined
from petseg.base.box import Box, as_point
from petseg.base.errors import Flag, InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.resampling import clipped, covered_voxels
from petseg.base.volume import Frames, Volume
from petseg.files.frame_times import with_checked_times
from petseg.files.tables import write_table
from petseg.reports.curves import curve_plot
from petseg.workflows.contours.placing import Transform, contours_on
from petseg.workflows.contours.reading import Contours
from petseg.workflows.dynamic.reading import read_dynamic
from petseg.workflows.scans.reading import read_frames, read_volume

_DECAY_STATES = {True: "corrected", False: "not corrected", None: "unknown"}
_FACTS = ("frame", "frame_start_s", "frame_duration_s", "unit", "decay")
FRAME_HEADING, TIME_HEADING = "Frame", "Time (s)"  # In a table on screen.
_TAKEN_NAMES = (*_FACTS, FRAME_HEADING, TIME_HEADING)
CURVE_FILES = _TABLE_FILE, _PLOT_FILE = "curves.csv", "curves.png"
_MOST_PLOTTED = 7  # As many as the plot has colours for.


@dataclass(frozen=True, eq=False)
class RegionCurves:
    """Each region's mean in every frame, by its name and in `unit`. The times are None if the scan gives none."""

    means: dict[str, np.ndarray]
    unit: str
    start_s: np.ndarray | None
    duration_s: np.ndarray | None
    decay_corrected: bool | None
    flags: tuple[Flag, ...] = ()

    @property
    def frame_count(self) -> int:
        return len(next(iter(self.means.values())))

    @property
    def middles_s(self) -> np.ndarray | None:
        return None if self.start_s is None or self.duration_s is None else self.start_s + self.duration_s / 2

    @property
    def value_title(self) -> str:
        return f"Mean ({self.unit}; decay {_DECAY_STATES[self.decay_corrected]})"

    def write(self, folder: Path) -> None:
        """Write `curves.csv` and, if the frames have times, `curves.png`."""
        columns = {"frame_start_s": self.start_s, "frame_duration_s": self.duration_s} | self.means
        facts = {"unit": self.unit, "decay": _DECAY_STATES[self.decay_corrected]}
        rows = [
            {"frame": index + 1, **facts}
            | {name: float(f"{each[index]:.7g}") for name, each in columns.items() if each is not None}
            for index in range(self.frame_count)
        ]
        write_table(folder / _TABLE_FILE, [*_FACTS[:3], *self.means, *_FACTS[3:]], rows)
        if (middles_s := self.middles_s) is not None:
            plotted = {name: np.nan_to_num(curve) for name, curve in list(self.means.items())[:_MOST_PLOTTED]}
            curve_plot(middles_s, plotted, self.value_title).save(folder / _PLOT_FILE)


def measure_curves(
    frames: Frames,
    contours: Contours | Iterable[Contours],
    *,
    rois: Sequence[str] = (),
    transform: Transform | None = None,
) -> RegionCurves:
    """Return the time-activity curve of each of the user's regions.

    Parameters
    ----------
    frames
        A dynamic or gated scan, as `read_dynamic` returns it.
    contours, rois, transform
        As for `measure_contours`.

    Returns
    -------
    `means` holds each region's mean in every frame, by its name. `unit`, `start_s`, `duration_s` and
    `decay_corrected` are the scan's, and so are `flags`.

    Raises
    ------
    InputError
        If the contours are of another patient or frame of reference, or none of them lies on the scan.
    """
    structures = contours_on(frames.frame(0), contours, rois, transform)
    return region_curves(frames, [(each.name, each.mask) for each in structures])


def region_curves(frames: Frames, regions: Sequence[tuple[str, Block]]) -> RegionCurves:
    """Return the curves of named masks that lie on the frames' voxels. The frames may be cropped round them."""
    if frames.duration_s is not None:
        frames = with_checked_times(frames)
    means: dict[str, np.ndarray] = {}
    for number, (name, region) in enumerate(regions, 1):
        mask = clipped(covered_voxels(Volume(region.voxels, region.own_grid), frames.grid))
        if mask.voxels.any():
            curve = [np.nanmean(frame[mask.window][mask.voxels], dtype=float) for frame in frames.voxels]
            means[f"{name} ({number})" if name in (*means, *_TAKEN_NAMES) else name] = np.array(curve)
    if not means:
        raise InputError("No region lies on the scan, so there is no curve.")
    return RegionCurves(means, frames.unit, frames.start_s, frames.duration_s, frames.decay_corrected, frames.flags)


def frames_round(path: Path, masks: Sequence[Block], reading: Mapping[str, Any], **options: Any) -> Frames:
    """Read only the part of each frame that holds the masks. `reading` is what one frame of the scan is read with."""
    # Without a quantity the curves stay in the stored unit, and the patient's facts serve the figures alone.
    names = set(reading) - {"frame"} if reading.get("quantity") else set(reading) & {"series", "unit"}
    union = joined(masks)
    return read_dynamic(
        path, around=Volume(union.voxels, union.own_grid), **options, **{name: reading[name] for name in names}
    )


def read_last_frame(path: Path, progress: Progress = no_progress) -> tuple[Volume, int]:
    """Return a dynamic scan's last frame, and its number."""
    corner = read_volume(path, frame=1, progress=progress).grid.origin_lps
    if (count := len(read_frames(path, region=Box(as_point(corner), (1, 1, 1)), progress=progress).voxels)) < 2:
        raise InputError(f"{path} has only one frame, so it gives no curve.")
    return read_volume(path, frame=count, progress=progress), count
