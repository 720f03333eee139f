"""The Slicer side of PETSeg. It converts nodes and draws panels; `petseg` does the work."""
