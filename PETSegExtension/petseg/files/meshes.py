"""Surfaces as VTP and STL files."""

from pathlib import Path

from petseg.base.errors import InputError
from petseg.base.surface import Surface


def write_surface(surface: Surface, path: Path) -> None:
    """Write in the format that the suffix names. The file says that it is in LPS, in the way that Slicer reads."""
    from vtkmodules.vtkCommonCore import vtkStringArray
    from vtkmodules.vtkIOGeometry import vtkSTLWriter
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    polydata = surface.polydata()
    if path.suffix.lower() == ".vtp":
        space = vtkStringArray()
        space.SetName("SPACE")
        space.InsertNextValue("LPS")
        polydata.GetFieldData().AddArray(space)
        writer = vtkXMLPolyDataWriter()
    elif path.suffix.lower() == ".stl":
        writer = vtkSTLWriter()
        writer.SetFileTypeToBinary()
        writer.SetHeader("PETSeg SPACE=LPS")
    else:
        raise InputError(f"{path.name} does not end in .vtp or .stl.")
    for reporter in (writer, writer.GetExecutive()):
        reporter.AddObserver("ErrorEvent", lambda *_: None)  # Reported below, in place of VTK's own lines.
    writer.SetFileName(str(path))
    writer.SetInputData(polydata)
    if not writer.Write() or writer.GetErrorCode():
        raise OSError(f"{path.name} could not be written whole")
