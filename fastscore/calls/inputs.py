"""The way from the caller's data to one row for each forecast and its outcome: open, filter, gather, join."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fastscore.calls.gridded import open_cases
from fastscore.calls.keywords import ReadingKeywords
from fastscore.columns.schemas import as_names
from fastscore.columns.types import is_text
from fastscore.engines import open_engine
from fastscore.families import Forecast
from fastscore.families.parameters import column_name
from fastscore.scoring.binding import refuse_numbers_as_names
from fastscore.scoring.requests import score_columns
from fastscore.sources.files.csv.roles import ColumnRoles
from fastscore.sources.files.reader import FileOptions
from fastscore.sources.grids.opening import is_grid
from fastscore.sources.grids.weights import ArrayColumn, latitude_in
from fastscore.sources.local import LocalSource
from fastscore.sources.opening import reader_for
from fastscore.sources.source import Source
from fastscore.tables.areas import with_cell_areas
from fastscore.tables.join_keys import joined_names
from fastscore.tables.labels import drawn_key, may_keep, with_times_read, with_widths_matched
from fastscore.tables.long import gather_long, is_long
from fastscore.tables.one_hot import indicator_columns, with_category
from fastscore.tables.roles import forecast_roles, with_outcomes_as_text
from fastscore.tables.sentinels import sentinel_words, without_sentinels
from fastscore.tables.truth import Truth
from fastscore.tables.vectors import components_of, gather_vectors
from fastscore.where.conditions import Condition
from fastscore.where.parsing import parse_where


def prepare(
    data: Any,
    forecasts: Sequence[Forecast],
    observed: str,
    shared: ReadingKeywords,
    *,
    by: Sequence[str] = (),
    numbers: Sequence[str] = (),
    times: Sequence[str] = (),
    key: Sequence[str] = (),
    returns_rows: bool = False,
    tested: Sequence[str] = (),
) -> tuple[Source, list[Forecast], str]:
    """The source, the forecasts as they apply to it, and the name of its outcomes.

    `numbers` and `times` are the job's other columns, and `tested` those that its regions read. A job that
    `returns_rows` keeps all the rest too.
    """
    keywords: Any = shared
    over, vector_key, weights = keywords.get("over") or (), key, keywords.get("weights")
    if fixed := [name for name in over if name in (*by, *key, *times)]:
        raise ValueError(f"column {fixed[0]!r} runs along a vector, so it cannot also group or order vectors")
    if is_grid(data):
        labels = (*by, *key, *times, *over, *tested)
        data, forecasts, observed, shared = open_cases(data, forecasts, observed, shared, labels, numbers)
        vector_key, weights = (*key, *data.key_beside(over)), None
    elif shared["variables"] is not None or isinstance(weights, ArrayColumn):
        given = "variables=" if shared["variables"] is not None else "a DataArray as weights="
        raise ValueError(f"{given} is for an xarray Dataset, a Zarr store or a NetCDF file, not for a table")
    key, latitude = (*key, *over), latitude_in(weights)
    on, threads = joined_names(shared["on"]), shared["threads"]
    marks = indicator_columns(observed, forecasts[0], on)
    stored = observed = str(observed)
    has_truth, is_seeded = shared["truth"] is not None, returns_rows and keywords.get("seed") is not None
    if not has_truth and (on or shared["truth_where"]):
        raise ValueError(f"{'on' if on else 'truth_where'}= applies to truth=, but there is no truth=")
    if has_truth and any(observed in forecast.columns() for forecast in forecasts):
        observed = f"{observed} (truth)"  # hubs call both the forecasts and the outcomes "value"
    asked = score_columns(keywords.get("scores"), keywords.get("scaled_by"))
    numbers = (*numbers, *(name for name in asked if name != stored))
    own, outcome = forecast_roles(forecasts, stored)
    outcome = ColumnRoles(numbers=marks) if marks else outcome
    outcome = replace(outcome, missing=sentinel_words(shared["missing"]), threads=threads)
    beside = ColumnRoles() if has_truth else outcome
    roles = replace(
        outcome,
        numbers=(
            *own.numbers,
            *beside.numbers,
            *(latitude if latitude and n == weights else n for n in numbers),
        ),
        labels=(*own.labels, *by, *key, *on),
        times=tuple(times),
        outcomes=beside.outcomes,
        filtered=tuple(tested),
        rest=returns_rows,
    )

    partitions = as_names(shared["partitions"], "partitions")
    source = open_rows(
        data, roles, parse_where(shared["where"]), partitions, counts_skipped=is_seeded and not key
    )
    if latitude:
        unfiltered = open_rows(data, replace(roles, numbers=(latitude,)), None, partitions)
        source = with_cell_areas(source, unfiltered, weights, latitude, threads)
    for forecast in forecasts:
        refuse_numbers_as_names(forecast, source.schema.names)
    if not returns_rows or over or is_long(forecasts, source):
        source = with_widths_matched(source, (*by, *key, *times, *own.labels), threads)

    def categorised(
        table: Source, forecasts: Sequence[Forecast], marks: tuple[str, ...], name: str
    ) -> Source:
        return with_category(table, forecasts, marks, name, key, shared["on_invalid"])

    truth = None
    if has_truth:
        condition = parse_where(shared["truth_where"], "truth_where")
        table = open_rows(shared["truth"], replace(outcome, labels=tuple(on.values())), condition)
        if len(marks) > 1:
            table, marks = categorised(table, forecasts, marks, stored), ()
        truth = Truth(table, source, on, stored, observed)
        source = truth.checked(source)
        if marks:  # each row has an outcome of its own, which is gathered with its probability
            source, truth, marks = truth.join(source, source.schema.names, threads), None, (observed,)

    drawn = drawn_key(source, key) if is_seeded else ()
    others = (*on, *times, *numbers, *beside.numbers, *beside.outcomes, *drawn)
    others += tuple(name for name in tested if name != observed)
    # A task on a cluster sees only some vectors, and their mean must not mix two sets of components.
    is_told = over and not returns_rows and not isinstance(source, LocalSource)
    components = components_of(source, by, over) if is_told else {}
    members = next(filter(None, (column_name(one.given.get("member_id")) for one in forecasts)), None)
    source, wide = gather_long(
        source,
        forecasts,
        key,
        by,
        others,
        threads,
        tuple(on),
        keeps_members=bool(over),
        varying=marks * (len(marks) == 1),
    )
    if marks:
        source = categorised(source, wide, marks, observed)
    if truth:
        read = [*(name for forecast in wide for name in forecast.columns()), *by, *key, *others]
        read += [members] if over and members else []
        source = truth.join(source, source.schema.names if returns_rows else read, threads)
    if over:
        values = [*(name for forecast in wide for name in forecast.columns()), observed, *numbers]
        source = gather_vectors(source, vector_key, by, over, values, members, components, threads)
    return with_outcomes_as_text(source, wide, observed), wide, observed


def open_rows(
    data: Any,
    roles: ColumnRoles,
    where: Condition | None = None,
    partitions: Sequence[str] = (),
    counts_skipped: bool = False,
) -> Source:
    """The rows of `data` that pass `where`, with null for each value that stands for a missing one."""
    if where:
        roles = replace(roles, filtered=(*roles.filtered, *where.columns), may_keep=partial(may_keep, where))
    source = open_source(data, FileOptions(roles, where, tuple(partitions), counts_skipped))
    labels = (*roles.labels, *roles.times, *roles.filtered)
    # Only to match, filter or gather rows must types be known before the work starts.
    if labels or roles.missing:
        source = source.with_known_types(roles.named)
    if source.advice_on_text:
        for field in source.select(set(roles.numbers) - {*labels, *roles.outcomes}):
            if is_text(field.type):
                raise ValueError(f"column {field.name!r} holds text, not numbers. {source.advice_on_text}")
    present = set(source.schema.names)
    source = with_times_read(source, filter(present.__contains__, labels), roles.threads)
    source = without_sentinels(source, (*roles.numbers, *roles.outcomes), roles.missing)
    return source.filter(where.with_iso_dates(source.stored)) if where else source


def open_source(data: Any, options: FileOptions) -> Source:
    """Any supported kind of data as a `Source`."""
    if isinstance(data, Source):
        return data
    engine = None if options.partitions else open_engine(data)
    return engine or LocalSource(reader_for(data, options))
