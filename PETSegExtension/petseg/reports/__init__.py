"""Pictures, tables and pages. Nothing here computes a figure."""
