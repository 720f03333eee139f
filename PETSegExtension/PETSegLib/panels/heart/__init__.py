"""The sections of the heart panel."""
