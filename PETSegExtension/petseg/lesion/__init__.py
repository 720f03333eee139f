"""Lesion segmentation methods."""
