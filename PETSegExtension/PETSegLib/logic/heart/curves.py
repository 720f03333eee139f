"""The dynamic scan's separation, and its volumes, table and plot in the scene."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import slicer.util

from petseg.base.box import moved_points
from petseg.base.errors import InputError
from petseg.base.progress import Progress, no_progress
from petseg.base.reading_options import ReadingOptions
from petseg.base.volume import Frames, Volume
from petseg.dynamic.factors import has_scikit_learn
from petseg.dynamic.settings import DynamicSettings
from petseg.files.frame_times import with_tracer, with_typed_times
from petseg.flow.axis import usual_axis
from petseg.reports.curves import curve_colour
from petseg.workflows.dynamic.analysis import Dynamic, analyse_dynamic
from petseg.workflows.dynamic.folder import DYNAMIC_FILES, save_dynamic, value_title
from petseg.workflows.dynamic.reading import read_dynamic
from petseg.workflows.scans.reading import converted
from PETSegLib.logic.frames import frames_of
from PETSegLib.logic.heart.flow import ShownFlow
from PETSegLib.logic.heart.reserve import RestAndStress
from PETSegLib.logic.heart.shown import ShownHeart
from PETSegLib.logic.scans import ScanNode
from PETSegLib.logic.state import State
from PETSegLib.logic.waiting import cancellable
from PETSegLib.mrml import plots, segments, sequences, tables
from PETSegLib.mrml.hierarchy import put_beside
from PETSegLib.mrml.transforms import Node, between
from PETSegLib.mrml.views import show_pet
from PETSegLib.mrml.volumes import add_volume

_MIDDLE = "Middle of frame"
_OUTDATED = "The heart, a transform or a setting has changed since these curves were made: press Separate again."
_FLOW_OUTDATED = "The axis or the tracer has changed since this was fitted: press Fit again on the Flow page."
_MASK_COLOR = (0.9, 0.63, 0.0)


@dataclass(frozen=True)
class Choices:
    """What the user has set. `path` is a 4D image or a DICOM folder, and serves where no sequence is chosen."""

    path: str = ""
    durations: str = ""
    starts: str = ""
    unit: str = ""
    tracer: str = ""
    decay_corrected: bool | None = None
    same_frame: bool = False
    components: int = DynamicSettings.components
    margin_mm: float = DynamicSettings.margin_mm


def _read(path: str, heart: Volume, progress: Progress) -> Frames:
    return cancellable(lambda report: read_dynamic(path, around=heart, progress=report), progress, "Reading the scan")


class Curves:
    files = DYNAMIC_FILES
    is_installed = staticmethod(has_scikit_learn)

    def __init__(self, state: State, heart: ShownHeart) -> None:
        self._state, self._heart = state, heart
        self.flow = ShownFlow(state)
        self.studies = RestAndStress(state, self.flow)

    @property
    def sequence(self) -> Node | None:
        return self._state.reference("sequence")

    @property
    def proxy(self) -> Node | None:
        return self.sequence and sequences.proxy_of(self.sequence)

    @property
    def choices(self) -> Choices:
        return Choices(**self._state.get("dynamic", {}))

    @property
    def table(self) -> Node | None:
        return self._state.reference("curves_table")

    @property
    def notes(self) -> list[str]:
        """What the user must know about the curves that are shown."""
        return [*self.outdated_notes, *self._state.get("curves_notes", [])] if self.table else []

    @property
    def outdated_notes(self) -> list[str]:
        """A sentence if the curves and the flow no longer follow from the scene, or else nothing."""
        made_from = self.table and self._state.get("curves_made_from")
        if not made_from:
            return []
        if not (self._heart.segmentation and made_from == self._inputs()):
            return [_OUTDATED]
        return [] if self._state.get("flow_made_from", ["", None]) == self._flow_inputs() else [_FLOW_OUTDATED]

    def _flow_inputs(self) -> list[object]:
        axis = self.flow.given_axis(self.proxy)
        return [self.choices.tracer, axis and [*axis.base_lps, *axis.apex_lps]]

    def _inputs(self) -> list[object]:
        mask = self._heart.mask()
        corners = mask.grid.transformed(between(self._state.reference("scan"), self.proxy)).corners_lps()
        choices = {name: value for name, value in asdict(self.choices).items() if name != "tracer"}
        return [choices, self._heart.checksum, corners.round(1).tolist()]

    def choose_scan(self, sequence: Node | None = None, path: str | Path = "") -> None:
        """Choose the emission scan. What was typed or vouched for the last one is forgotten."""
        if (sequence, str(path)) != (self.sequence, self.choices.path):
            self._state.set_reference("sequence", sequence)
            kept = {"components": self.choices.components, "margin_mm": self.choices.margin_mm}
            self.change(**asdict(Choices(str(path))) | kept)
            self.release()

    def change(self, **fields: Any) -> None:
        """Set fields of `Choices`."""
        self._state.set("dynamic", asdict(replace(self.choices, **fields)))

    def separate(self, progress: Progress = no_progress) -> Dynamic:
        """Separate the chosen scan within the heart as it now stands, and show the result."""
        self._heart.follow_scan()
        choices, scan, heart = self.choices, self._state.reference("scan"), self._heart.mask()
        if not (self.sequence or choices.path):
            raise InputError("Choose the dynamic scan first.")
        if not heart.voxels.any():
            raise InputError("The heart's segment is empty.")
        matrix = between(scan, self.proxy)
        mask = Volume(heart.voxels, heart.own_grid.transformed(matrix), source=ScanNode(scan).volume.source)
        frames = frames_of(self.sequence, progress) if self.sequence else _read(choices.path, mask, progress)
        frames = with_typed_times(frames, choices.durations, choices.starts, choices.decay_corrected)
        frames = converted(with_tracer(frames, choices.tracer), ReadingOptions(unit=choices.unit.strip() or None))
        registered = choices.same_frame or not np.allclose(matrix, np.eye(4))
        settings = DynamicSettings(choices.components, choices.margin_mm)
        analyse = partial(
            analyse_dynamic, frames, mask, settings, same_frame=registered, axis=self.flow.given_axis(self.proxy)
        )
        result = cancellable(lambda report: analyse(progress=report), progress, "Placing the mask")
        self._show(result, self.proxy)
        return result

    def correct_axis(self, by_hand: bool) -> None:
        """Show the left ventricle's axis for the user to drag, or go back to finding it. Then separate again."""
        space, figures = self._state.reference("curves_summed"), self.flow.figures
        if not by_hand:
            self.flow.place_axis(None, space)
            return
        if space is None:
            raise InputError("Separate the scan first.")
        heart = self._heart.mask().points_lps().mean(axis=0)
        middle = moved_points(between(self._state.reference("scan"), space), heart)
        put_beside(self.flow.place_axis(figures.axis if figures else usual_axis(middle), space), space)

    def save(self, folder: Path, *, overwrite: bool = False, progress: Progress = no_progress) -> None:
        """Separate anew, so that files and views agree, and write the folder that `petseg dynamic` writes."""
        save = partial(save_dynamic, self.separate(progress), folder, overwrite=overwrite)
        cancellable(lambda report: save(progress=report), progress, "Saving", writes=True)

    def release(self) -> None:
        """Leave the last result in the scene, out of the plot view and named so that it is not taken for the next."""
        for role in ("curves_table", "curves_nodes"):
            for node in self._state.references(role):
                if node.IsA("vtkMRMLSegmentationNode"):
                    node.SetDisplayVisibility(False)
                elif node.IsA("vtkMRMLPlotChartNode"):
                    plots.hide_plot(node)
                node.SetName(f"{node.GetName()} ({self.studies.role or 'earlier scan'})")
            self._state.writable_node().RemoveNodeReferenceIDs(role)
        self._state.set_reference("curves_summed", None)
        self.flow.place_axis(None, None)
        self.flow.forget()
        self.studies.release()

    def _show(self, result: Dynamic, space: Node | None) -> None:
        for role in ("curves_nodes", "curves_table"):
            self._state.remove(role)
        summed = add_volume(result.summed(), "Summed frames", space)
        mask = segments.add_segmentation("Dynamic mask", summed)
        mask.GetDisplayNode().SetVisibility2DFill(False)
        segments.write_segment(mask, segments.add_segment(mask, "Heart with margin", _MASK_COLOR), result.mask, summed)
        shares = result.component_images()
        images = [add_volume(image, name.capitalize(), space, (0, 1)) for name, image in shares.items()]

        start_s, duration_s = result.times_s
        times = {"Frame start": start_s, "Frame duration": duration_s, _MIDDLE: start_s + duration_s / 2}
        table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", f"Heart curves, decay {result.decay_state}")
        units = dict.fromkeys(times, "s") | dict.fromkeys(result.curves, result.frames.unit)
        tables.write_table(table, times | result.curves, units)
        colors = {name: [part / 255 for part in curve_colour(number)] for number, name in enumerate(result.curves)}
        plot = plots.add_plot(table, _MIDDLE, colors, f"{_MIDDLE} (s)", value_title(result))
        plots.show_plot(plot[0])

        name = self.sequence.GetName() if self.sequence else Path(self.choices.path).name
        images += self.flow.show(result, name, space)
        self.studies.follow()

        for node in (summed, mask, *images, table, *plot):
            put_beside(node, space or self._state.reference("scan"), "Heart curves")
        for node in (summed, mask, *images, *plot):
            self._state.add_reference("curves_nodes", node)
        self._state.set_reference("curves_table", table)
        self._state.set("curves_notes", [flag.message for flag in result.flags])
        self._state.set("curves_made_from", self._inputs())
        self._state.set("flow_made_from", self._flow_inputs())
        self._state.set_reference("curves_summed", summed)
        self._heart.hide_tissues()
        if heart := self._heart.segmentation:
            heart.GetDisplayNode().SetVisibility2DFill(False)  # It would tint the flow's colours.
        show_pet(summed, None, fit=False)
