"""The types that every stage shares: grids, volumes, boxes, flags and errors."""
