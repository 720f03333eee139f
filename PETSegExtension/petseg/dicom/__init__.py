"""DICOM series, SUV, structure sets and segmentations."""
