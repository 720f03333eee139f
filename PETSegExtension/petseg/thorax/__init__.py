"""Tissue classes and the heart's surface in attenuation images."""
