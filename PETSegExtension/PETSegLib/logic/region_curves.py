"""The time-activity curves of a PET's lesions, on the dynamic scan that the PET is a frame of."""

import colorsys
import zlib
from pathlib import Path

import numpy as np
import slicer
import slicer.util

from petseg.base.errors import InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.volume import Frames
from petseg.files.frame_times import with_typed_times
from petseg.files.output import staged_folder
from petseg.lesion.findings import ImageFile
from petseg.workflows.contours.curves import (
    CURVE_FILES,
    FRAME_HEADING,
    TIME_HEADING,
    RegionCurves,
    frames_round,
    read_last_frame,
    region_curves,
)
from petseg.workflows.scans.reading import read_again
from PETSegLib.logic.frames import frames_of
from PETSegLib.logic.lesion.findings import SceneFindings
from PETSegLib.logic.lesion.module import PETLesionSegmentationLogic
from PETSegLib.logic.scans import ScanNode, add_scan
from PETSegLib.logic.waiting import cancellable
from PETSegLib.mrml import plots, sequences, tables
from PETSegLib.mrml.hierarchy import put_beside
from PETSegLib.mrml.transforms import Node

_MOVED = "The PET has been moved or cropped since it was loaded, so its regions do not fit its frames; load it again."
_NO_TIMES = "The scan has no frame times, so the plot is by frame. Type them under Frame durations."
Color = tuple[float, float, float]


def open_dynamic(logic: PETLesionSegmentationLogic, path: Path, progress: Progress = no_progress) -> int:
    """Make a dynamic scan's last frame the PET, as `petseg measure` does. Return the number of frames."""
    scan, count = cancellable(lambda report: read_last_frame(path, report), progress, "Reading the scan")
    name = f"{path.name if path.is_dir() or not scan.source.series_uid else path.parent.name}, frame {count}"
    logic.set_pet(add_scan(scan, name, ImageFile.at(path, {"frame": count})))
    return count


def _distinct(colors: list[Color]) -> list[Color]:
    """Return the regions' own colours, or evenly spread hues if two regions share one."""
    if len(set(colors)) == len(colors):
        return colors
    return [colorsys.hsv_to_rgb(number / len(colors), 0.9, 0.8) for number in range(len(colors))]


class LesionCurves:
    """One PET's curves. They are kept in the scene as a table and a plot, until what they were made from changes."""

    FILES = CURVE_FILES

    def __init__(self, read: SceneFindings) -> None:
        self._read, self._state = read, read.state

    @property
    def durations(self) -> str:
        """The frames' durations as the user typed them, or "" for the scan's own."""
        return self._state.get("durations", "")

    def set_durations(self, text: str) -> None:
        self._state.set("durations", text)

    @property
    def chart(self) -> Node | None:
        return self._state.reference("curves_chart")

    @property
    def notes(self) -> list[str]:
        return self._state.get("curves_notes", []) if self.chart else []

    def cells(self) -> tuple[list[str], list[list[str]]]:
        """Return the table's headings and a row for each frame."""
        if (table := self._state.reference("curves_table")) is None:
            return [], []
        names = [table.GetColumnName(index) for index in range(table.GetNumberOfColumns())]
        columns = [slicer.util.arrayFromTableColumn(table, name) for name in names]
        rows = [
            [f"{each:.0f}" if abs(each) >= 1000 else f"{each:.4g}" for each in row] for row in np.transpose(columns)
        ]
        return names, rows

    def measure(self, progress: Progress = no_progress) -> RegionCurves:
        """Return each lesion's mean in every frame, and put the table and the plot in the scene."""
        read = self._read
        read.lesions.follow()
        colors = dict(zip(read.lesions.ids, read.lesions.colors, strict=True))
        if not (lesions := {key: each for key, each in read.lesions.measured().items() if each.found}):
            raise InputError("There is no region yet; accept a lesion, or add your own regions.")
        frames = with_typed_times(self._frames(progress), self.durations)
        if len(frames.voxels) < 2:
            raise InputError("This PET has only one frame; open a dynamic scan, or choose a sequence's volume.")
        curves = region_curves(frames, [(each.request.name, each.contour) for each in lesions.values()])
        self._show(curves, _distinct([colors[key] for key in lesions]))
        return curves

    def save(self, folder: Path, *, overwrite: bool = False, progress: Progress = no_progress) -> None:
        """Measure anew, so that files and views agree, and write the curves as `petseg measure` does."""
        curves = self.measure(progress)
        with staged_folder(folder, overwrite=overwrite, replaces=CURVE_FILES) as scratch:
            curves.write(scratch)

    def drop_if_outdated(self) -> None:
        if self._state.get("curves_made_from") not in (None, self._inputs()):
            self._remove()

    def _inputs(self) -> list[object]:
        regions = [
            [each.request.name, str(each.contour.window), zlib.crc32(each.contour.voxels.tobytes())]
            for each in self._read.lesions.measured().values()
        ]
        return [self.durations, regions]

    def _frames(self, progress: Progress) -> Frames:
        pet, own_grid = ScanNode(self._read.pet), self._read.scan.grid.upright.grid
        if sequence := sequences.sequence_of(pet.original or pet.node):
            frames = frames_of(sequence, progress)
            if not frames.grid.upright.grid.matches(own_grid):
                raise InputError(_MOVED)
            return frames
        if (file := pet.image_file) is None:
            raise InputError("This PET is neither in a sequence nor from a file; open a dynamic scan.")
        masks = [each.contour for each in self._read.lesions.measured().values() if each.found]

        def read(report: Progress) -> Frames:
            first = read_again(file.path, file.reading | {"frame": 1}, report)
            if not first.grid.upright.grid.matches(own_grid):
                raise InputError(_MOVED)
            return frames_round(Path(file.path), masks, file.reading, progress=report)

        return cancellable(read, progress, "Reading the scan")

    def _remove(self) -> None:
        for role in ("curves_chart", "curves_series", "curves_table"):
            self._state.remove(role)
        self._state.set("curves_made_from", None)

    def _show(self, curves: RegionCurves, colors: list[Color]) -> None:
        self._remove()
        pet, middles_s = self._read.pet, curves.middles_s
        across: dict[str, np.ndarray] = {FRAME_HEADING: np.arange(1, curves.frame_count + 1)}
        if middles_s is not None:
            across[TIME_HEADING] = middles_s
        table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", "Time-activity curves")
        tables.write_table(table, across | curves.means, dict.fromkeys(curves.means, curves.unit))
        x_title = "Frame" if middles_s is None else "Middle of frame (s)"
        chart, *series = plots.add_plot(
            table, list(across)[-1], dict(zip(curves.means, colors, strict=True)), x_title, curves.value_title
        )
        for node in (table, chart):
            put_beside(node, pet)
        for node in series:
            self._state.add_reference("curves_series", node)
        notes = [flag.message for flag in curves.flags] + ([_NO_TIMES] if middles_s is None else [])
        self._state.set_reference("curves_table", table)
        self._state.set_reference("curves_chart", chart)
        self._state.set("curves_notes", notes)
        self._state.set("curves_made_from", self._inputs())
