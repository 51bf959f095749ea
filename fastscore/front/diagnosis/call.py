"""`diagnose`."""

import operator
from typing import Any

from fastscore.families import Forecast
from fastscore.front.diagnosis.assembly import assemble
from fastscore.front.diagnosis.reduction import Reducer
from fastscore.front.diagnosis.result import OWN_COLUMNS, Diagnosis
from fastscore.front.evaluation import check_arguments
from fastscore.front.inputs import prepare
from fastscore.front.timeline import group_columns
from fastscore.scoring.plan import Plan, Scores
from fastscore.stats.inputs import whole_number
from fastscore.summaries.keys import check_keys
from fastscore.summaries.scorer import Names, as_names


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
    scores: Scores = None,
    key: Names = None,
    seed: int | None = None,
    on_invalid: str = "raise",
    truth: Any = None,
    on: Names = None,
    where: Any = None,
    missing: Any = (),
    threads: int | None = None,
) -> Diagnosis:
    """Test each group's calibration, measure what is wrong with it, and show its sharpness, in one pass.

    Args:
        time: the column that orders the forecasts. Its distinct values are the time steps.
        horizon: how many time steps ahead each forecast looks, or a column of those, which then also defines
            groups. It is 1 if each outcome is known before the next forecast is made.
        repeats: how many times to draw a randomized PIT, to show how far the p-values depend on the draws.
        scores: the mean scores to show beside sharpness; by default those of `evaluate`.

    The other arguments are those of `evaluate`.
    """
    by = group_columns(as_names(by, "by"), time, horizon)
    key, on = as_names(key, "key"), as_names(on, "on")
    repeats, bins = whole_number("repeats", repeats), whole_number("bins", bins, at_least=2)
    observed = check_arguments(forecast, observed)
    source, (forecast,), observed = prepare(
        data,
        [forecast],
        observed,
        by=by,
        numbers=as_names(weights, "weights"),
        times=[time],
        key=(*key, time) if time not in key else key,  # forecasts of two times are never one
        where=where,
        truth=truth,
        on=on,
        missing=missing,
        threads=threads,
    )
    asked = Plan(forecast, observed, scores, on_invalid).definitions
    plan = Plan(forecast, observed, {"pit": "pit", **asked}, on_invalid, key, seed)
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
