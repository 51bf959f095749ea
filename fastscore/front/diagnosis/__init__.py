"""`diagnose`: rows are reduced to sums for each group and time, and the tests run on those."""

import operator
from typing import TYPE_CHECKING, Any

from fastscore.families import Forecast
from fastscore.front.evaluation import check_arguments
from fastscore.front.inputs import prepare
from fastscore.scoring.plan import Plan
from fastscore.summaries.keys import check_keys
from fastscore.summaries.scorer import Names, as_names

if TYPE_CHECKING:
    from fastscore.front.diagnosis.result import Diagnosis

_SHARPNESS = ("width_50", "width_90", "coverage_50", "coverage_90")


def diagnose(
    data: Any,
    forecast: Forecast,
    observed: str,
    *,
    time: str,
    horizon: int | str,
    by: Names = None,
    repeats: int = 1,
    weights: str | None = None,
    bins: int = 10,
    scores: Any = None,
    key: Names = None,
    seed: int | None = None,
    on_invalid: str = "raise",
    truth: Any = None,
    on: Names = None,
    where: Any = None,
    missing: Any = (),
    threads: int | None = None,
) -> "Diagnosis":
    """Test each group's calibration, measure what is wrong with it, and show its sharpness, in one pass.

    Args:
        time: the column that orders the forecasts. Its distinct values are the time steps.
        horizon: how many time steps ahead each forecast looks, or a column of those, which then also defines
            groups. It is 1 if each outcome is known before the next forecast is made.
        repeats: how many times to draw a randomized PIT, to show how far the p-values depend on the draws.
        scores: the mean scores to show beside sharpness; by default those of `evaluate`.

    The other arguments are those of `evaluate`.
    """
    # These bring in scipy.stats, which `score` and `evaluate` should not wait for.
    from fastscore.front.diagnosis.assembly import assemble
    from fastscore.front.diagnosis.reduction import Reducer
    from fastscore.front.diagnosis.result import OWN_COLUMNS
    from fastscore.front.timeline import group_columns
    from fastscore.stats.inputs import whole_number

    by = group_columns(as_names(by, "by"), time, horizon)
    key, on = as_names(key, "key"), as_names(on, "on")
    repeats, bins = whole_number("repeats", repeats), whole_number("bins", bins, at_least=2)
    check_arguments(forecast, observed)
    source, (forecast,) = prepare(
        data,
        [forecast],
        observed,
        by=by,
        numbers=as_names(weights, "weights"),
        times=[time],
        key=key,
        where=where,
        truth=truth,
        on=on,
        missing=missing,
        threads=threads,
    )
    plan = _plan(forecast, observed, scores, on_invalid, key, seed)
    if taken := sorted(OWN_COLUMNS.intersection((*by, *plan.scores))):
        raise ValueError(f"the diagnosis would have two columns named {taken[0]!r}: rename one of them")
    reducer = Reducer(plan, by, time, weights, bins)
    schema = source.select(reducer.columns)
    reducer.summarizer.check(schema)
    check_keys(schema, [time])
    sums = source.reduce(
        reducer.columns, reducer, operator.add, labels=reducer.summarizer.labels, threads=threads
    )
    return assemble(sums, time, horizon, bins, key, seed, repeats)


def _plan(
    forecast: Forecast, observed: str, scores: Any, on_invalid: str, key: tuple[str, ...], seed: int | None
) -> Plan:
    """The PIT, such measures of sharpness as the forecast has, and the scores asked for."""
    offered: list[str] = []
    for name in _SHARPNESS:
        try:
            offered += Plan(forecast, observed, name).scores
        except ValueError:
            continue
    asked = Plan(forecast, observed, scores, on_invalid).definitions
    return Plan(forecast, observed, {name: name for name in ("pit", *offered)} | asked, on_invalid, key, seed)
