"""Table nodes."""

from collections.abc import Mapping, Sequence

import numpy as np
import slicer.util
from vtkmodules.util.numpy_support import numpy_to_vtk

from PETSegLib.mrml.transforms import Node


def write_table(node: Node, columns: Mapping[str, Sequence[float] | np.ndarray], units: Mapping[str, str]) -> None:
    """Replace a table's columns of numbers. `units` is keyed by column name."""
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for name, values in columns.items():
            column = numpy_to_vtk(np.asarray(values, float), deep=True)
            column.SetName(name)
            node.AddColumn(column)
        for name, unit in units.items():
            node.SetColumnUnitLabel(name, unit)
        node.SetUseColumnTitleAsColumnHeader(True)
