"""Line plots of a table's columns."""

from collections.abc import Mapping, Sequence

import slicer
import slicer.util

from PETSegLib.mrml.transforms import Node
from PETSegLib.mrml.views import layout_node

_BEFORE_THE_PLOT = "PETSeg.LayoutBeforePlot"


def add_plot(
    table: Node, x_column: str, colors: Mapping[str, Sequence[float]], x_title: str, y_title: str
) -> list[Node]:
    """Plot the columns that `colors` names. Return the new chart, followed by its series."""
    chart = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLPlotChartNode", f"{table.GetName()} plot")
    chart.SetTitle(table.GetName())
    chart.SetXAxisTitle(x_title)
    chart.SetYAxisTitle(y_title)
    nodes = [chart]
    for column, color in colors.items():
        series = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", column)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetPlotType(series.PlotTypeScatter)  # A line plot would space the frames evenly.
        series.SetXColumnName(x_column)
        series.SetYColumnName(column)
        series.SetColor(*color)
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
        nodes.append(series)
    return nodes


def show_plot(chart: Node) -> None:
    """Show a chart in a plot view, in a layout that has one."""
    layout = layout_node()
    before = layout.GetViewArrangement()
    slicer.modules.plots.logic().ShowChartInLayout(chart)
    if layout.GetViewArrangement() != before:
        layout.SetAttribute(_BEFORE_THE_PLOT, str(before))


def hide_plot(chart: Node) -> None:
    for view in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
        if view.GetPlotChartNodeID() == chart.GetID():
            view.SetPlotChartNodeID(None)
    give_layout_back()


def give_layout_back() -> None:
    """Return to the layout that a plot replaced, unless the user has chosen another since."""
    layout = layout_node()
    before = layout.GetAttribute(_BEFORE_THE_PLOT)
    if before and layout.GetViewArrangement() == slicer.modules.plots.logic().GetLayoutWithPlot(int(before)):
        layout.SetViewArrangement(int(before))
    layout.RemoveAttribute(_BEFORE_THE_PLOT)
