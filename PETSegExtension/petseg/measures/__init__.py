"""Figures computed from voxels and masks."""
