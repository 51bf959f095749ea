"""`events`: turn the forecasts of a table into probabilities of an event."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from fastscore.calls.evaluation import check_one_each
from fastscore.calls.keywords import ReadingKeywords, with_shared_keywords
from fastscore.calls.models import prepare_models, stacked_rows
from fastscore.columns.arrays import to_float64
from fastscore.columns.origin import Origin
from fastscore.columns.precision import comparable, precision_of
from fastscore.columns.schemas import as_names, empty_batch
from fastscore.families import Forecast
from fastscore.scoring.events import PROBABILITY, thresholds
from fastscore.scoring.plan import Plan
from fastscore.scoring.program import Unavailable
from fastscore.sources.source import Source
from fastscore.sources.steps import Step
from fastscore.system.threads import thread_count

_ADDED = pa.schema([("probability", pa.float64()), ("occurred", pa.float64())])

Threshold = float | str | None


@with_shared_keywords
def events(
    data: Any,
    forecast: Mapping[str, Forecast] | Forecast,
    observed: str,
    *,
    above: Threshold = None,
    below: Threshold = None,
    **shared: Unpack[ReadingKeywords],
) -> Any:
    """The data with the `probability` of above < y < below, and whether that `occurred`, as 0 or 1.

    A threshold is a number or a column, and either may be left out. The two new columns are a forecast
    `Bernoulli(p="probability")` and its outcome. The rest is as in `score`.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> table = pa.table({"mu": [0.0, 1.0], "y": [0.5, 3.0]})
        >>> events = fs.events(table, fs.Normal(loc="mu", scale=1), "y", above=1)
        >>> events["probability"].to_numpy().round(3), events["occurred"].to_pylist()
        (array([0.159, 0.5  ]), [0.0, 1.0])
    """
    check_one_each(data, forecast)
    thresholds(above, below)
    if not all(isinstance(limit, Real | str | None) for limit in (above, below)):
        raise TypeError("with a table, above= and below= each take a number or a column name")
    key, threads = as_names(shared["key"], "key"), shared["threads"]
    limits = [limit for limit in (above, below) if isinstance(limit, str)]
    thread_count(threads)  # refused now, not when a lazy result is read
    inputs = prepare_models(data, forecast, observed, shared, numbers=limits, returns_rows=True, key=key)
    sources = {
        name: _with_event(source, _Event(Plan(one, outcomes, None, shared["on_invalid"], key), above, below))
        for source, forecasts, outcomes in inputs
        for name, one in forecasts.items()
    }
    return stacked_rows(sources, threads)


def _with_event(source: Source, event: "_Event") -> Source:
    if taken := [name for name in _ADDED.names if name in source.schema.names]:
        raise ValueError(f"the data has a column {taken[0]!r} already: rename it")
    forecast, limits = (
        event.plan.forecast,
        (one for one in (event.above, event.below) if isinstance(one, str)),
    )
    schema = source.select([*forecast.columns(), event.plan.observed, *limits, *event.plan.key])
    try:
        event(empty_batch(schema), Origin())  # checks the columns' types before any work
    except Unavailable:
        raise ValueError(
            f"{type(forecast).__name__} has no CDF to give the probability of an event"
        ) from None
    return source.with_step(Step(tuple(schema.names), _ADDED, event))


@dataclass(frozen=True)
class _Event:
    plan: Plan
    above: Threshold
    below: Threshold

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
        limits = thresholds(self.above, self.below)
        (probability,), _, _ = self.plan.run([PROBABILITY], batch, origin, limits)
        outcomes = batch.column(self.plan.observed)
        y = to_float64(outcomes)
        inside, unknown = np.ones(len(y), bool), np.isnan(y)
        for limit, holds in ((self.above, np.greater), (self.below, np.less)):
            if limit is not None:
                given = batch.column(limit) if isinstance(limit, str) else limit
                values = to_float64(given) if isinstance(limit, str) else limit
                precision = min(precision_of(outcomes), precision_of(given))
                inside &= holds(comparable(y, precision), comparable(values, precision))
                unknown |= np.isnan(values)
        return [pa.array(probability, from_pandas=True), pa.array(inside.astype(float), mask=unknown)]
