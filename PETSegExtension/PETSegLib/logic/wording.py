"""The library's messages as a panel shows them."""

import re

_OPTION_HINTS = re.compile(r" \((give )?--[^)]*\)|, or give --[\w-]+| with --[\w-]+")


def without_options(message: str) -> str:
    """Drop the names of command-line options; the panel has a field for each."""
    return _OPTION_HINTS.sub("", message)
