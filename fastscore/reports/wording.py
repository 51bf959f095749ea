"""Numbers and lists as a sentence or a table shows them."""

from collections.abc import Sequence
from typing import NamedTuple

_LEAST_PVALUE = 1e-4
_MOST_LISTED = 5


class Finding(NamedTuple):
    """A claim, and the evidence that follows it."""

    claim: str
    evidence: str = ""


def number(value: float, digits: int = 4) -> str:
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".replace(".e", "e").rstrip(".") if value else "0"


def against(one: float, other: float) -> str:
    """Both numbers, with the digits that it takes to tell them apart."""
    digits = next((n for n in range(4, 9) if number(one, n) != number(other, n)), 4)
    return f"{number(one, digits)} against {number(other, digits)}"


def percent(share: float) -> str:
    return f"{number(100 * share, 2)}%"


def pvalue(value: float, prefix: str = "") -> str:
    if value < _LEAST_PVALUE:
        return f"{prefix} < {_LEAST_PVALUE}".lstrip()
    return f"{prefix} = {number(value, 2)}" if prefix else number(value, 2)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """Of many names, only the first few."""
    shown = list(names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        shown.append(f"{len(names) - _MOST_LISTED:,} more")

    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)
