"""The voxel units that PETSeg acts on. Any other text is shown as it stands."""

UNKNOWN = "unknown"
SUV_BW = "SUVbw"
SUL_JAMES = "SUL (James)"
SUL_JANMAHASATIAN = "SUL (Janmahasatian)"
BQ_PER_ML = "Bq/ml"
HU = "HU"
PER_CM = "1/cm"
PER_MM = "1/mm"
STANDARDISED = (SUV_BW, SUL_JAMES, SUL_JANMAHASATIAN)
OF_ATTENUATION = (HU, PER_CM, PER_MM)
