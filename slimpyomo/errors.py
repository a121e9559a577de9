"""The errors that slimpyomo raises. Each message names a cause and a remedy."""

import difflib
from collections.abc import Iterable


class SlimPyomoError(Exception):
    """Base of every error that slimpyomo raises on purpose."""


class InputError(SlimPyomoError, ValueError):
    """The data, the model or an option cannot be used as given."""


class InfeasibleError(SlimPyomoError):
    """No card meets the constraints. ``blocks`` names those that conflict."""

    def __init__(self, message: str, blocks: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.blocks = tuple(blocks)


class NoSolutionError(SlimPyomoError):
    """The search was stopped before it found any card that the model allows."""


class SolverUnavailableError(SlimPyomoError):
    """The solver is unknown, not installed, or not licensed for this model."""


class VerificationError(SlimPyomoError):
    """A solver failed, or its answer did not survive the independent check, so there is no result."""


def suggest(name: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to a mistyped one, or lists the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {list_some(by_folded.values())}."


def list_some(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
