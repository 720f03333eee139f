"""The heart methods, declared once for the panel, the command line and Python."""

METHODS = {
    "auto": "A smooth surface held by the lungs, the chest wall, the spine and the diaphragm.",
    "paper": "The deformable surface as published by Juslin and Tohka. It is less accurate.",
}
DEFAULT_METHOD = "auto"
