"""The frozen objects that tests and decompositions return."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any, dataclass_transform

import numpy as np

_LONGEST_ARRAY_SHOWN = 12
_NUMPY = (np.generic, np.ndarray)


class Untestable(ValueError):
    """The input is valid, but too short or too degenerate to answer the question."""


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class Record:
    """A subclass is a frozen keyword-only dataclass that prints the fields which are set."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, _NUMPY):
                continue
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())
            else:
                frozen = value.view()
                frozen.flags.writeable = False
                object.__setattr__(self, name, frozen)

    def __repr__(self) -> str:
        values = ((field.name, getattr(self, field.name)) for field in fields(self))  # type: ignore[arg-type]
        shown = (f"{name}={text}" for name, value in values if (text := _brief(value)))
        return f"{type(self).__name__}({', '.join(shown)})"


class Result(Record):
    """The outcome of a test. It unpacks as `statistic, pvalue`, like SciPy's.

    `n` counts the rows used, without gaps. A setting that the test does not have is None. `note` tells of
    any fallback, and gives the reason whenever there is no p-value.
    """

    statistic: float
    pvalue: float
    n: int
    df: int | None = None
    horizon: int = 1
    lags: int | None = None
    bins: int | None = None
    seed: int | None = None
    note: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if math.isnan(self.pvalue) and not self.note:
            raise ValueError("a result without a p-value needs a note that says why")

    def __iter__(self) -> Iterator[float]:
        return iter((self.statistic, self.pvalue))


def _brief(value: object) -> str:
    """A field's value in a few characters; empty for one that is not set."""
    if isinstance(value, float):
        return f"{value:.4g}"
    if shape := getattr(value, "shape", ()):
        if not isinstance(value, np.ndarray) or len(shape) > 1 or value.size > _LONGEST_ARRAY_SHOWN:
            return f"<{type(value).__name__} {'x'.join(map(str, shape))}>"
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_brief, value))}]" if value else ""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {_brief(part)}" for name, part in value.items()) + "}"
    if isinstance(value, Result):
        return f"(statistic={value.statistic:.4g}, pvalue={value.pvalue:.4g})"
    return "" if value is None or value == "" else repr(value)


def common_fields(result: Result, **changes: Any) -> dict[str, Any]:
    """The fields that every result has, to build a richer one around it."""
    return {name: getattr(result, name) for name in Result.__annotations__} | changes


def or_reason(test: Callable[[], Result], n: int, horizon: int = 1) -> Result:
    """`test()`, or a result without a p-value that says why it is untestable."""
    try:
        return test()
    except Untestable as error:
        return untested(n, horizon, str(error))


def too_few(found: int, needed: int) -> str:
    return f"too few rows: found {found}, need at least {needed}"


def untested(n: int, horizon: int, note: str) -> Result:
    return Result(statistic=math.nan, pvalue=math.nan, n=n, horizon=horizon, note=note)
