"""Tests for overlapping horizons, made from tests that assume independence."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fastscore.stats.inputs import Floats, whole_number
from fastscore.stats.results import Result, Untestable, common_fields, or_reason, untested

AnyResult = TypeVar("AnyResult", bound=Result)


class CombinedResult(Result):
    """A Bonferroni combination of `parts`; `statistic` is that of the part with the smallest p-value."""

    parts: tuple[Result, ...]

    @property
    def pvalues(self) -> Floats:
        return np.array([part.pvalue for part in self.parts])


def bonferroni(parts: Sequence[Result], *, n: int, horizon: int = 1, note: str = "") -> CombinedResult:
    """One p-value for several tests, valid however they depend on each other.

    A part without a p-value counts as not rejecting.
    """
    return CombinedResult(**joint_fields(parts, n=n, horizon=horizon, note=note))


def joint_fields(
    parts: Sequence[Result], *, n: int, horizon: int, note: str = "", **changes: Any
) -> dict[str, Any]:
    """The fields of `bonferroni`'s result, to build a richer one from."""
    answered = [part for part in parts if not math.isnan(part.pvalue)]
    strongest = min(answered, key=lambda part: part.pvalue, default=parts[0])
    return common_fields(
        strongest,
        pvalue=min(len(parts) * strongest.pvalue, 1.0),
        n=n,
        horizon=horizon,
        note="; ".join(filter(None, [note, strongest.note])),
        parts=tuple(parts),
        **changes,
    )


def over_subseries(test: Callable[..., Result], horizon: int, *series: Floats) -> CombinedResult:
    """Run `test(*series)` on each sub-series j, j + horizon, ... (Diebold, Gunther and Tay 1998).

    Forecasts `horizon` steps apart do not overlap, so within a sub-series ideal ones are independent. A
    sub-series that is `Untestable` is left out, and the note says so.
    """
    horizon = whole_number("horizon", horizon)
    if horizon >= len(series[0]):
        raise Untestable(f"too few rows: {len(series[0])} time steps for a horizon of {horizon}")
    found: list[Result | str] = []
    for start in range(horizon):
        try:
            found.append(test(*(values[start::horizon] for values in series)))
        except Untestable as error:
            found.append(str(error))
    return join_subseries(found)


def join_subseries(found: Sequence[Result | str]) -> CombinedResult:
    """One p-value from each sub-series' result, or its reason to have none."""
    parts, horizon = [each for each in found if isinstance(each, Result)], len(found)
    reasons = [each for each in found if isinstance(each, str)]
    if not parts:
        raise Untestable(f"none of the {horizon} sub-series can be tested: {reasons[0]}")
    note = f"{len(reasons)} of {horizon} sub-series left out: {reasons[0]}" if reasons else ""
    return bonferroni(parts, n=sum(part.n for part in parts), horizon=horizon, note=note)


def over_rows(
    test: Callable[[Floats], Sequence[Result | str]], horizon: int, series: Floats, n: int
) -> list[Result]:
    """`at_horizon` for many series of `n` times, with a `test` that gives each row's result or reason."""
    if horizon == 1:
        return [untested(n, 1, each) if isinstance(each, str) else each for each in test(series)]
    count, steps = series.shape
    if horizon >= steps:
        return [untested(n, horizon, f"too few rows: {steps} time steps for a horizon of {horizon}")] * count
    padded = np.pad(series, [(0, 0), (0, -steps % horizon)], constant_values=np.nan)
    found = test(padded.reshape(count, -1, horizon).transpose(0, 2, 1).reshape(count * horizon, -1))
    joins = (partial(join_subseries, found[row * horizon : (row + 1) * horizon]) for row in range(count))
    return [or_reason(join, n, horizon) for join in joins]


def only_result(found: Sequence[AnyResult | str]) -> AnyResult:
    """The result of a test of rows that was given just one."""
    (result,) = found
    if isinstance(result, str):
        raise Untestable(result)
    return result


def at_horizon(test: Callable[..., AnyResult], horizon: int, *series: Floats) -> AnyResult | CombinedResult:
    """`test(*series)` itself one step ahead, and its sub-series form further ahead."""
    if whole_number("horizon", horizon) == 1:
        return test(*series)
    return over_subseries(test, horizon, *series)
