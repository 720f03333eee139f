"""Sizes past which input is refused before memory is allocated for it."""

from petseg.base.errors import InputError

MAX_IMAGE_VOXELS = 2**30  # Twice a total-body CT of 512 × 512 × 2,000.
MAX_BOX_VOXELS = 2**24  # A 256 mm cube of 1 mm voxels.


def refuse_past(limit: int, count: int, subject: str, things: str) -> None:
    """Raise `InputError` if `subject`, such as "The box", has more than `limit` of `things`."""
    if count > limit:
        raise InputError(f"{subject} has {count:,} {things}, which is over the limit of {limit:,}.")
