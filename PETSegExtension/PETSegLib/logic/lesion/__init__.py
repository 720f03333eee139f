"""What PET Lesion Segmentation does to a scene."""
