"""The sections of PET Lesion Segmentation."""
