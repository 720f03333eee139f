"""The reading layout: three planes beside the MIP. It stands only while the module is open."""

from functools import cache

import qt
import slicer

from PETSegLib.mrml import plots
from PETSegLib.mrml.transforms import Node
from PETSegLib.mrml.views import layout_node
from PETSegLib.panels.panel import Panel
from PETSegLib.panels.widgets import Widget

READING_LAYOUT = 1807  # Slicer leaves the numbers above 100 to extensions.
_MIP_TAG, _PLOT_TAG, _LAYOUT_SETTING = "petsegmip", "PlotView1", "MainWindow/layout"


def _plane(name: str, orientation: str) -> str:
    return (
        f'<view class="vtkMRMLSliceNode" singletontag="{name}">'
        f'<property name="orientation" action="default">{orientation}</property></view>'
    )


_DESCRIPTION = f"""
<layout type="horizontal" split="true">
  <item splitSize="320"><{_MIP_TAG}></{_MIP_TAG}></item>
  <item splitSize="680"><layout type="vertical" split="true">
    <item splitSize="500">{_plane("Red", "Axial")}</item>
    <item splitSize="500"><layout type="horizontal">
      <item>{_plane("Green", "Coronal")}</item>
      <item>{_plane("Yellow", "Sagittal")}</item>
    </layout></item>
  </layout></item>
</layout>
"""
_WITH_PLOT = f"""
<layout type="vertical" split="true">
  <item splitSize="600"><view class="vtkMRMLPlotViewNode" singletontag="{_PLOT_TAG}"></view></item>
  <item splitSize="400"><layout type="horizontal">
    <item>{_plane("Red", "Axial")}</item>
    <item>{_plane("Green", "Coronal")}</item>
  </layout></item>
</layout>
"""


@cache
def _view_factory() -> Widget:
    """Slicer gives Python no way to take a factory back, so one serves for as long as it runs."""
    factory = slicer.qSlicerSingletonViewFactory()
    factory.setTagName(_MIP_TAG)
    slicer.app.layoutManager().registerViewFactory(factory)
    layout_node().AddLayoutDescription(READING_LAYOUT, _DESCRIPTION)
    return factory


class ReadingLayout:
    """It needs the module, so it is kept out of saved scenes and Slicer's settings."""

    def __init__(self, panel: Panel, mip: Widget) -> None:
        self._panel, self._mip = panel, mip
        self._users: int | None = None
        self._chart: Node | None = None

    @property
    def is_wanted(self) -> bool:
        return self._panel.state.get("reading_layout", True)

    def want(self, wanted: bool) -> None:
        self._panel.state.set("reading_layout", wanted)

    def show(self, has_scan: bool) -> None:
        """Take the views or give them back, as the user wishes. Choosing another layout in Slicer is such a wish."""
        scene, node, watch = slicer.mrmlScene, layout_node(), self._panel.watch
        watch("layout", node)
        watch("layout of another scene", scene, [scene.StartImportEvent, scene.StartCloseEvent], self.give_back)
        if self._users is not None and node.GetViewArrangement() != READING_LAYOUT:
            self.give_back()
            self.want(False)
        if not (has_scan and self.is_wanted):
            self.give_back()
        elif self._users is None:
            _view_factory().setWidget(self._mip)
            self._users = node.GetViewArrangement()
            node.SetLayoutDescription(READING_LAYOUT, _DESCRIPTION)
            node.SetViewArrangement(READING_LAYOUT)
            node.SaveWithSceneOff()

    def plot(self, chart: Node | None) -> None:
        """Show a chart in place of the MIP or, in the user's own layout, where Slicer puts one. None takes it away."""
        last, self._chart = self._chart, chart
        if last and last is not chart:
            plots.hide_plot(last)
        if self._users is not None:
            description, node = _WITH_PLOT if chart else _DESCRIPTION, layout_node()
            if node.GetLayoutDescription(READING_LAYOUT) != description:
                node.SetLayoutDescription(READING_LAYOUT, description)
            if chart:
                slicer.mrmlScene.GetSingletonNode(_PLOT_TAG, "vtkMRMLPlotViewNode").SetPlotChartNodeID(chart.GetID())
        elif chart and chart is not last:
            plots.show_plot(chart)

    def give_back(self, *_: object) -> None:
        users, self._users = self._users, None
        if users is None:
            return
        self._chart = None  # It leaves the views with this layout.
        layout_node().SaveWithSceneOn()
        if layout_node().GetViewArrangement() == READING_LAYOUT:
            layout_node().SetViewArrangement(users)
        if str(qt.QSettings().value(_LAYOUT_SETTING)) == str(READING_LAYOUT):  # Slicer is closing, and has stored it.
            qt.QSettings().setValue(_LAYOUT_SETTING, users)
