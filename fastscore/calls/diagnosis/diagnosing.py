"""`diagnose`."""

import operator
from typing import Any, Unpack

from fastscore.calls.diagnosis.assembly import Settings, assemble
from fastscore.calls.diagnosis.reduction import Reducer
from fastscore.calls.diagnosis.result import OWN_COLUMNS, Diagnosis
from fastscore.calls.evaluation import check_arguments, plan_for
from fastscore.calls.inputs import prepare
from fastscore.calls.keywords import SummaryKeywords, with_shared_keywords
from fastscore.calls.timeline import Horizon, first_horizon, group_columns
from fastscore.columns.keys import check_keys
from fastscore.columns.schemas import as_names
from fastscore.families import Forecast
from fastscore.stats.inputs import settle_seed, whole_number


@with_shared_keywords
def diagnose(
    data: Any,
    forecast: Forecast,
    observed: str,
    *,
    time: str,
    horizon: Horizon,
    repeats: int = 1,
    **shared: Unpack[SummaryKeywords],
) -> Diagnosis:
    """Test each group's calibration, measure what is wrong with it, and show its sharpness, in one pass.

    Args:
        time: the column that orders the forecasts. A group's distinct times are its time steps.
        horizon: how far ahead each forecast looks, in time steps or as a duration; or a column of either,
            which then also defines groups. It is 1 if each outcome is known before the next forecast is made.
        repeats: how many times to draw a randomized PIT, to show how far the p-values depend on the draws.

    The other arguments are those of `evaluate`. The means of `scores` are shown beside sharpness.
    """
    if shared["over"]:
        raise ValueError("a vector has no PIT to test: leave out over=, and diagnose its components")
    by = group_columns(as_names(shared["by"], "by"), time, horizon)
    key, weights = as_names(shared["key"], "key"), shared["weights"]
    repeats, bins = whole_number("repeats", repeats), whole_number("bins", shared["bins"], at_least=2)
    observed = check_arguments(forecast, observed)
    source, (forecast,), observed = prepare(
        data,
        [forecast],
        observed,
        shared,
        by=by,
        numbers=as_names(weights, "weights"),
        times=[time],
        key=(*key, time) if time not in key else key,  # forecasts of two times are never one
    )
    asked = plan_for(forecast, observed, shared).definitions
    plan = plan_for(forecast, observed, shared, scores={"pit": "pit", **asked})
    if taken := sorted(OWN_COLUMNS.intersection((*by, *plan.scores))):
        raise ValueError(f"the diagnosis would have two columns named {taken[0]!r}: rename one of them")
    reducer = Reducer(plan, by, time, weights, bins)
    schema = source.select(reducer.columns)
    reducer.summarizer.check(schema)
    check_keys(schema, [time])
    sums = source.reduce(
        reducer.columns, reducer, operator.add, labels=reducer.summarizer.labels, threads=shared["threads"]
    )
    first = first_horizon(sums.by_group.table[horizon]) if isinstance(horizon, str) else 1
    seed = settle_seed(None) if shared["seed"] is None else shared["seed"]
    return assemble(sums, Settings(time, horizon, first, bins, key, seed, repeats))
