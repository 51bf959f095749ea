"""Read quantile levels from the names of their columns."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NoReturn

_BOUND = re.compile(r"(.*?)(?<![a-z])(lo|lower|hi|upper)[-_ .]?(\d+(?:\.\d+)?)%?", re.IGNORECASE | re.ASCII)
_MEDIAN = re.compile(r"(.*?)median", re.IGNORECASE)
_NUMBER = re.compile(r"(\d+(?:\.\d+)?|(?<![a-z])\.\d+)(?!.*\d)", re.IGNORECASE | re.ASCII)


def is_pattern(value: object) -> bool:
    return isinstance(value, str) and not set("*?[").isdisjoint(value)


def levels_in(names: Sequence[str]) -> list[float]:
    """The levels of `q0.05`, `0.05`, `p5` or `5%`; of the ends `lo-90` and `hi-90`; and of a `median`."""
    levels: dict[str, Decimal] = {}
    numbers: dict[str, str] = {}
    stems = set()
    for name in names:
        if bound := _BOUND.fullmatch(name):
            if not 1 < (percent := Decimal(bound[3])) < 100:
                _refuse(names, f"{name!r} is no interval in percent")
            levels[name] = (100 + (percent if bound[2][0] in "hHuU" else -percent)) / 200
            stems.add(bound[1])
        elif _MEDIAN.fullmatch(name):
            levels[name] = Decimal("0.5")
        elif number := _NUMBER.search(name):
            numbers[name] = number[1]
            stems.add(name[: number.start()] + "\0" + name[number.end() :])
        else:
            _refuse(names, f"{name!r} holds no level")
    if len(stems) > 1:
        _refuse(names, "they differ in more than their levels")
    if numbers:
        unit = _unit(list(numbers), list(numbers.values()))
        levels |= {name: Decimal(number) / unit for name, number in numbers.items()}
    if len(set(levels.values())) < len(names):
        _refuse(names, "two of them have the same level")
    return [float(levels[name]) for name in names]


def _unit(names: Sequence[str], words: Sequence[str]) -> int:
    """1 for fractions and 100 for percentages."""
    values = [Decimal(word) for word in words]
    if "%" in names[0] and max(values) <= 100:
        return 100
    if max(values) <= 1 and any("." in word for word in words):
        return 1
    # Without its point, 0.5 is q5 and 0.025 is q025. Only percentages are then symmetric, or come out twice.
    decimals = {Decimal(f"0.{word}") for word in words if word.isdigit()}
    could_be_decimals = len(decimals) == len(words) and any(len(word) != 2 for word in words)
    is_symmetric = len(values) > 1 and {100 - value for value in values} == set(values)
    if not 50 <= max(values) <= 100 or (could_be_decimals and not is_symmetric):
        _refuse(names, "they could be percentages, or fractions without their points")
    return 100


def _refuse(names: Sequence[str], reason: str) -> NoReturn:
    shown = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
    raise ValueError(
        f"cannot read quantile levels from the names {shown}: {reason}. "
        "Narrow the pattern, or list the columns in values= and their levels in levels="
    )
