"""`diagnose`."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

from fastscore.calls.diagnosis.assembly import Settings, assemble
from fastscore.calls.diagnosis.reduction import Reducer
from fastscore.calls.diagnosis.regrouping import regrouped, under_models
from fastscore.calls.diagnosis.result import OWN_COLUMNS, Diagnosis
from fastscore.calls.evaluation import plan_for
from fastscore.calls.first_horizons import first_before_where
from fastscore.calls.keywords import SummaryKeywords, with_shared_keywords
from fastscore.calls.models import (
    groups_of,
    has_models,
    prepare_models,
    reduce_each,
    shared_labels,
    shared_scores,
    to_regions,
    with_region,
)
from fastscore.calls.timeline import Horizon, first_horizon, group_columns
from fastscore.columns.keys import check_keys
from fastscore.columns.schemas import as_names
from fastscore.families import Forecast
from fastscore.sources.source import Source
from fastscore.stats.inputs import settle_seed, whole_number
from fastscore.tables.labels import drawn_values


@with_shared_keywords
def diagnose(
    data: Any,
    forecast: Mapping[str, Forecast] | Forecast,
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

    Examples:
        >>> import fastscore as fs, numpy as np, pyarrow as pa
        >>> table = pa.table({"day": range(200), "y": np.random.default_rng(0).normal(size=200)})
        >>> diagnosis = fs.diagnose(table, fs.Normal(loc=0, scale=0.5), "y", time="day", horizon=1)
        >>> diagnosis.groups[0].faults
        ('too narrow',)
    """
    if shared["over"]:
        raise ValueError("a vector has no PIT to test: leave out over=, and diagnose its components")
    by = with_region(group_columns(groups_of(shared, has_models(data, forecast)), time, horizon), shared)
    key, weights = as_names(shared["key"], "key"), shared["weights"]
    repeats, bins = whole_number("repeats", repeats), whole_number("bins", shared["bins"], at_least=2)
    data, first = first_before_where(data, horizon, shared)
    inputs = prepare_models(
        data,
        forecast,
        observed,
        shared,
        by=by,
        numbers=as_names(weights, "weights"),
        times=[time],
        key=(*key, time) if time not in key else key,  # forecasts of two times are never one
    )
    scores, regroup = shared_scores(inputs, shared["scores"]), to_regions(by, shared)

    def reducer_for(source: Source, forecast: Forecast, observed: str) -> Reducer:
        asked = plan_for(forecast, observed, shared, scores=scores).definitions
        plan = plan_for(forecast, observed, shared, scores={"pit": "pit", **asked})
        if taken := sorted(OWN_COLUMNS.intersection((*by, *plan.scores))):
            raise ValueError(f"the diagnosis would have two columns named {taken[0]!r}: rename one of them")
        reducer = Reducer(plan, by, time, weights, bins)
        schema = source.select(reducer.columns)
        reducer.summarizer.check(schema)
        check_keys(schema, [time])
        return reducer

    jobs = [
        (source, {name: reducer_for(source, one, outcomes) for name, one in forecasts.items()})
        for source, forecasts, outcomes in inputs
    ]
    sums, as_drawn = {}, {}
    for source, reducers in jobs:
        labels = shared_labels(reducer.summarizer for reducer in reducers.values())
        for name, own in reduce_each(source, reducers, labels, shared["threads"]).items():
            sums[name] = regrouped(own, regroup) if regroup else own
            as_drawn[name] = (
                {} if shared["seed"] is None else drawn_values(source, [*by, time], shared["threads"])
            )
    if isinstance(horizon, str):
        first = min(first, *(first_horizon(own.by_group.table[horizon]) for own in sums.values()))
    seed = settle_seed(None) if shared["seed"] is None else shared["seed"]
    settings = partial(Settings, time, horizon, first, bins, key, seed, repeats)
    diagnoses = {name: assemble(own, settings(as_drawn[name])) for name, own in sums.items()}
    return diagnoses[None] if None in diagnoses else under_models(diagnoses)
