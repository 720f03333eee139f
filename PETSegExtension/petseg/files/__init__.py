"""Reading and writing everything but DICOM."""
