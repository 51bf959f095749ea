"""Tests for overlapping horizons, made from tests that assume independence."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from fastscore.stats.inputs import Floats, whole_number
from fastscore.stats.results import Result, Untestable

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
    answered = [part for part in parts if not math.isnan(part.pvalue)]
    strongest = min(answered, key=lambda part: part.pvalue, default=parts[0])
    return CombinedResult(
        statistic=strongest.statistic,
        pvalue=np.minimum(1.0, len(parts) * strongest.pvalue),
        n=n,
        df=strongest.df,
        horizon=horizon,
        lags=strongest.lags,
        bins=strongest.bins,
        seed=strongest.seed,
        note="; ".join(filter(None, [note, strongest.note])),
        parts=tuple(parts),
    )


def over_subseries(test: Callable[..., Result], horizon: int, *series: Floats) -> CombinedResult:
    """Run `test(*series)` on each sub-series j, j + horizon, ... (Diebold, Gunther and Tay 1998).

    Forecasts `horizon` steps apart do not overlap, so within a sub-series ideal ones are independent. A
    sub-series that is `Untestable` is left out, and the note says so.
    """
    horizon = whole_number("horizon", horizon)
    if horizon >= len(series[0]):
        raise Untestable(f"too few rows: {len(series[0])} time steps for a horizon of {horizon}")
    parts, reasons = [], []
    for start in range(horizon):
        try:
            parts.append(test(*(values[start::horizon] for values in series)))
        except Untestable as error:
            reasons.append(str(error))
    if not parts:
        raise Untestable(f"none of the {horizon} sub-series can be tested: {reasons[0]}")
    note = f"{len(reasons)} of {horizon} sub-series left out: {reasons[0]}" if reasons else ""
    return bonferroni(parts, n=sum(part.n for part in parts), horizon=horizon, note=note)


def at_horizon(test: Callable[..., AnyResult], horizon: int, *series: Floats) -> AnyResult | CombinedResult:
    """`test(*series)` itself one step ahead, and its sub-series form further ahead."""
    if whole_number("horizon", horizon) == 1:
        return test(*series)
    return over_subseries(test, horizon, *series)
