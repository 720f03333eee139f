"""Line plots of a table's columns."""

from collections.abc import Mapping, Sequence

import slicer
import slicer.util

from PETSegLib.mrml.transforms import Node


def show_plot(
    table: Node, x_column: str, colors: Mapping[str, Sequence[float]], x_title: str, y_title: str
) -> list[Node]:
    """Plot the columns that `colors` names in a plot view. Return the new chart, followed by its series."""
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
    slicer.modules.plots.logic().ShowChartInLayout(chart)
    return nodes


def hide_plot(chart: Node) -> None:
    for view in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
        if view.GetPlotChartNodeID() == chart.GetID():
            view.SetPlotChartNodeID(None)
