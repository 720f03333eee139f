"""The modules' panels, one section to a file. They hold no logic."""
