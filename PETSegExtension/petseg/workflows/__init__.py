"""The one route from input to result, shared by Slicer, the command line and Python."""
