"""A test that repeats the user's whole pipeline, and so allows for estimation error."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from fastscore.stats.inputs import Floats, check_choice, settle_seed, whole_number
from fastscore.stats.results import Result, Untestable


class MonteCarloResult(Result):
    """`n` counts the replicates. `null_distribution` has their statistics, NaN for the `failed` ones."""

    null_distribution: Floats
    failed: int


def monte_carlo_test(
    data: Any,
    statistic: Callable[[Any], float],
    simulate: Callable[[np.random.Generator], Any],
    *,
    alternative: str = "greater",
    reps: int = 999,
    seed: int | None = None,
    workers: Callable[..., Iterable[Any]] = map,
) -> MonteCarloResult:
    """Rank `statistic(data)` among `statistic(simulate(rng))` for `reps` independent generators.

    `simulate` draws a data set under the null hypothesis, and `statistic` repeats every fit, selection and
    forecast. A replicate that raises or gives NaN counts against rejecting, so failures can only raise the
    p-value. `workers` is a map, such as an executor's; the result does not depend on it.

    Args:
        alternative: "greater" rejects for a large statistic.
        seed: makes the replicates repeatable.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> test = fs.stats.monte_carlo_test([4, 5], np.mean, lambda rng: rng.normal(size=2), reps=99, seed=1)
        >>> print(f"{test.pvalue:.2f}")
        0.01
    """
    check_choice("alternative", alternative, ("greater", "less", "two-sided"))
    reps, seed = whole_number("reps", reps), settle_seed(seed)
    observed = float(statistic(data))
    if math.isnan(observed):
        raise Untestable("the statistic of the observed data is NaN")

    streams = np.random.SeedSequence(seed).spawn(reps)
    replicates = list(workers(partial(_replicate, statistic, simulate), streams))
    draws = np.array([value for value, _ in replicates])
    failures = [reason for _, reason in replicates if reason]
    note = f"{len(failures)} of {reps} replicates failed, the first with {failures[0]}" if failures else ""
    if len(failures) == reps:
        raise Untestable(note)

    greater = (1 + np.count_nonzero(~(draws < observed))) / (reps + 1)
    less = (1 + np.count_nonzero(~(draws > observed))) / (reps + 1)
    pvalue = {"greater": greater, "less": less, "two-sided": min(1.0, 2 * min(greater, less))}[alternative]
    return MonteCarloResult(
        statistic=observed,
        pvalue=pvalue,
        n=reps,
        seed=seed,
        note=note,
        null_distribution=draws,
        failed=len(failures),
    )


def _replicate(
    statistic: Callable[[Any], float],
    simulate: Callable[[np.random.Generator], Any],
    stream: np.random.SeedSequence,
) -> tuple[float, str]:
    """One statistic under the null, and the reason if there is none."""
    try:
        value = float(statistic(simulate(np.random.default_rng(stream))))
    except Exception as error:  # a fit that does not converge may raise anything
        return math.nan, f"{type(error).__name__}: {error}"
    return value, "a statistic of NaN" if math.isnan(value) else ""
