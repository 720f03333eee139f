"""The two ways of telling a user that something is wrong: refusing, and flagging a result."""

from dataclasses import dataclass


class InputError(ValueError):
    """Input that PETSeg refuses. The message is one plain sentence that names the cause."""


@dataclass(frozen=True)
class Flag:
    """Something that the user must know about a result: a stable code for programs, and a sentence for people."""

    code: str
    message: str
