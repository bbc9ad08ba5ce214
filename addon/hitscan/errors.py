"""The exceptions and warnings of Hitscan, and its "did you mean" hints.

Importing this module loads nothing else of Hitscan.
"""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The error for a value, scene or file that Hitscan cannot use. Its message names the cause."""


class SetupError(ImportError):
    """The error for a required library that is missing or broken. Its message says what to do."""


class SkippedGeometryWarning(UserWarning):
    """A warning that some or all of an object cannot collide, because it is empty, degenerate or
    scaled to zero.
    """


class OpenMeshWarning(UserWarning):
    """A warning that a mesh that was to be filled has holes, so its inside is not well defined."""


def closest_match(name: str, known: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    """Return the known name that is most like `name`, ignoring letter case.

    Returns None if none has a similarity of at least `cutoff`, from 0 (any name) to 1 (equal).
    """
    spellings = {each.casefold(): each for each in known}
    matches = difflib.get_close_matches(name.casefold(), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'X'?" to end a message with, or "" if no known name is like `name`."""
    match = closest_match(name, known)
    return "" if match is None else f"; did you mean '{match}'?"
