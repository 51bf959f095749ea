"""From the caller's data and keywords to a source that has one row for each forecast and its outcome."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fastscore.calls.keywords import ReadingKeywords
from fastscore.calls.opening import open_data
from fastscore.columns.schemas import as_names, empty_batch
from fastscore.families import Forecast
from fastscore.scoring.binding import refuse_numbers_as_names
from fastscore.scoring.requests import score_columns
from fastscore.sources.arrow import ArrowReader
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.source import Source
from fastscore.tables.conditions import Filter
from fastscore.tables.long import gather_long
from fastscore.tables.roles import forecast_roles, with_outcomes_as_text
from fastscore.tables.sentinels import sentinel_words, without_sentinels
from fastscore.tables.steps import Selection, with_step
from fastscore.tables.truth import Truth, with_alias
from fastscore.tables.where import parse_where


def prepare(
    data: Any,
    forecasts: Sequence[Forecast],
    observed: str,
    shared: ReadingKeywords,
    *,
    by: Sequence[str] = (),
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    times: Sequence[str] = (),
    rest: bool = False,
    key: Sequence[str] = (),
) -> tuple[Source, list[Forecast], str]:
    """The source, the forecasts as they apply to it, and the name of its outcomes.

    `numbers`, `labels` and `times` are the job's other columns; `rest` says that it returns all the others.
    """
    where, truth, missing, threads = shared["where"], shared["truth"], shared["missing"], shared["threads"]
    on, stored = as_names(shared["on"], "on"), observed
    # Hubs call both the forecasts and the outcomes "value". Rows that are returned keep their names.
    if truth is not None and not rest and any(observed in forecast.columns() for forecast in forecasts):
        observed = f"{observed} (truth)"
    if on and truth is None:
        raise ValueError("on= names the columns on which truth= is joined, but there is no truth=")
    conditions, sentinels, on = parse_where(where), sentinel_words(missing), tuple(dict.fromkeys(on))
    asked = score_columns(shared.get("scores"), shared.get("scaled_by"))  # type: ignore[arg-type]
    numbers = (*numbers, *(name for name in asked if name != stored))
    own, outcome = forecast_roles(forecasts, observed)
    beside = outcome if truth is None else ColumnRoles()
    wanted = ColumnRoles(
        numbers=(*own.numbers, *beside.numbers, *numbers),
        labels=(*own.labels, *by, *key, *on, *labels, *conditions.columns),
        times=tuple(times),
        outcomes=beside.outcomes,
        missing=sentinels,
        rest=rest,
    )
    opened = open_data(data, wanted)
    for forecast in forecasts:
        refuse_numbers_as_names(forecast, opened.schema.names)
    source = _pruned(opened, conditions)
    source = without_sentinels(source, (*wanted.numbers, *wanted.outcomes), sentinels)
    if conditions.columns:
        source = with_step(source, Selection(conditions.columns, conditions.holds))

    outcomes = None
    if truth is not None:
        table = open_data(truth, replace(forecast_roles(forecasts, stored)[1], labels=on, missing=sentinels))
        table = without_sentinels(table, [stored], sentinels)
        outcomes = Truth(
            table if stored == observed else with_alias(table, stored, observed), source, observed, on
        )
        source = outcomes.require_match(source, is_stream=isinstance(opened, ArrowReader))

    others = (*on, *times, *labels, *numbers, *beside.numbers, *beside.outcomes)
    source, wide = gather_long(source, forecasts, key, by, others, threads, on)
    if outcomes is not None:
        read = [*(name for forecast in wide for name in forecast.columns()), *by, *key, *others]
        source = outcomes.join(source, source.schema.names if rest else read, threads)
    return with_outcomes_as_text(source, wide, observed), wide, observed


def _pruned(source: Source, conditions: Filter) -> Source:
    if not conditions.columns:
        return source
    schema = source.select(conditions.columns)
    conditions.holds(empty_batch(schema))  # a value of the wrong type is an error before any work
    return source.prune(conditions.columns, partial(conditions.may_hold, schema))
