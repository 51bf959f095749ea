"""The errors that fastscore raises, and the wording that they share."""

import difflib
from collections.abc import Iterable


class InvalidForecast(ValueError):
    """A parameter or an outcome lies outside its domain."""


class FormulaError(TypeError, ValueError):
    """A family of one's own is written in a way that cannot be compiled."""


def unknown(kind: str, name: str, known: Iterable[str], place: str = "") -> ValueError:
    """The error for a `name` that is no known column, score or family, with the nearest names."""
    names = list(known)
    by_folded = {other.casefold(): other for other in names}
    nearest = [by_folded[match] for match in difflib.get_close_matches(name.casefold(), by_folded)]
    message = f"unknown {kind} {name!r}" + (f" in {place}" if place else "")
    if nearest:
        return ValueError(f"{message}; did you mean {' or '.join(map(repr, nearest))}?")
    listed = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
    return ValueError(f"{message}; there are: {listed or 'none'}")
