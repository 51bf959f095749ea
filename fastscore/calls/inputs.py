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
from fastscore.tables.labels import (
    drawn_key,
    in_read_spelling,
    may_keep,
    with_times_read,
    with_widths_matched,
)
from fastscore.tables.long import gather_long, is_long
from fastscore.tables.one_hot import indicator_columns, with_category
from fastscore.tables.roles import forecast_roles, with_outcomes_as_text
from fastscore.tables.sentinels import sentinel_words, without_sentinels
from fastscore.tables.truth import Truth
from fastscore.tables.vectors import components_of, gather_vectors
from fastscore.where.conditions import Condition
from fastscore.where.parsing import parse_where, written_as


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
    job = _Job(forecasts, observed, shared, by, numbers, times, (*key, *over), tested, returns_rows)

    source = job.opened(data, weights)
    source, truth = job.with_truth_checked(source)
    # A task on a cluster sees only some vectors, and their mean must not mix two sets of components.
    is_told = over and not returns_rows and not isinstance(source, LocalSource)
    components = components_of(source, by, over) if is_told else {}
    source, wide = job.gathered(source)
    if truth:
        source = truth.join(
            source, source.schema.names if returns_rows else job.read(source, wide), job.threads
        )
    if over:
        values = [*(name for forecast in wide for name in forecast.columns()), job.observed, *job.numbers]
        source = gather_vectors(source, vector_key, by, over, values, job.member_id, components, job.threads)
    return with_outcomes_as_text(source, wide, job.observed), wide, job.observed


class _Job:
    """The columns that a call reads, by their roles, and the stages of `prepare` that depend on them."""

    def __init__(
        self,
        forecasts: Sequence[Forecast],
        observed: str,
        shared: Any,
        by: Sequence[str],
        numbers: Sequence[str],
        times: Sequence[str],
        key: Sequence[str],
        tested: Sequence[str],
        returns_rows: bool,
    ) -> None:
        self._forecasts, self._shared, self._returns_rows = forecasts, shared, returns_rows
        self._by, self._times, self._key, self._tested = by, times, key, tested
        self._on, self.threads = joined_names(shared["on"]), shared["threads"]
        self._has_truth, self._is_seeded = shared["truth"] is not None, shared.get("seed") is not None
        if not self._has_truth and (self._on or shared["truth_where"]):
            raise ValueError(
                f"{'on' if self._on else 'truth_where'}= applies to truth=, but there is no truth="
            )
        self._marks = indicator_columns(observed, forecasts[0], self._on)  # of an outcome given as 0 or 1
        self._stored = self.observed = str(observed)
        if self._has_truth and any(self._stored in forecast.columns() for forecast in forecasts):
            self.observed += " (truth)"  # hubs call both the forecasts and the outcomes "value"
        asked = score_columns(shared.get("scores"), shared.get("scaled_by"))
        self.numbers = (*numbers, *(name for name in asked if name != self._stored))
        self._own, outcome = forecast_roles(forecasts, self._stored)
        outcome = ColumnRoles(numbers=self._marks) if self._marks else outcome
        self._outcome = replace(outcome, missing=sentinel_words(shared["missing"]), threads=self.threads)
        self._beside = ColumnRoles() if self._has_truth else outcome  # what the data holds of the outcome
        self.member_id = next(
            filter(None, (column_name(one.given.get("member_id")) for one in forecasts)), None
        )

    def opened(self, data: Any, weights: Any) -> Source:
        """The rows that pass the filter, with their cell areas, and with labels that can be compared."""
        latitude, partitions = latitude_in(weights), as_names(self._shared["partitions"], "partitions")
        further = (latitude if latitude and name == weights else name for name in self.numbers)
        roles = replace(
            self._outcome,
            numbers=(*self._own.numbers, *self._beside.numbers, *further),
            labels=(*self._own.labels, *self._by, *self._key, *self._on),
            times=tuple(self._times),
            outcomes=self._beside.outcomes,
            filtered=tuple(self._tested),
            rest=self._returns_rows,
        )
        draws_by_position = self._is_seeded and self._returns_rows and not self._key
        source = open_rows(data, roles, parse_where(self._shared["where"]), partitions, draws_by_position)
        if latitude:
            unfiltered = open_rows(data, replace(roles, numbers=(latitude,)), None, partitions)
            source = with_cell_areas(source, unfiltered, weights, latitude, self.threads)
        for forecast in self._forecasts:
            refuse_numbers_as_names(forecast, source.schema.names)
        if self._returns_rows and not self._shared.get("over") and not is_long(self._forecasts, source):
            return source  # nothing is grouped
        return with_widths_matched(
            source, (*self._by, *self._key, *self._times, *self._own.labels), self.threads
        )

    def with_truth_checked(self, source: Source) -> tuple[Source, Truth | None]:
        """The source once some row is known to match, and the truth that is still to be joined."""
        if not self._has_truth:
            return source, None
        condition = parse_where(self._shared["truth_where"], "truth_where")
        roles = replace(self._outcome, labels=tuple(self._on.values()))
        with written_as("truth_where"):
            table = open_rows(self._shared["truth"], roles, condition)
        if len(self._marks) > 1:
            table, self._marks = self._categorised(table, self._forecasts, self._stored), ()
        truth = Truth(table, source, self._on, self._stored, self.observed)
        source = truth.checked(source)
        if not self._marks:
            return source, truth
        self._marks = (self.observed,)  # each row has its own, which is gathered with its probability
        return truth.join(source, source.schema.names, self.threads), None

    def gathered(self, source: Source) -> tuple[Source, list[Forecast]]:
        """One row for each forecast, and the forecasts that describe those rows."""
        source, wide = gather_long(
            source,
            self._forecasts,
            self._key,
            self._by,
            self._single(source),
            self.threads,
            tuple(self._on),
            keeps_members=bool(self._shared.get("over")),
            varying=self._marks if len(self._marks) == 1 else (),
        )
        return self._categorised(source, wide, self.observed) if self._marks else source, wide

    def read(self, source: Source, forecasts: Sequence[Forecast]) -> list[str]:
        """The columns that are needed after the join."""
        members = [self.member_id] if self._shared.get("over") and self.member_id else []
        own = (name for forecast in forecasts for name in forecast.columns())
        return [*own, *self._by, *self._key, *self._single(source), *members]

    def _single(self, source: Source) -> tuple[str, ...]:
        """The other columns, which hold one value for each forecast."""
        drawn = drawn_key(source, (*self._key, *self._by)) if self._is_seeded else ()
        tested = (name for name in self._tested if name != self.observed)
        outcomes = (*self._beside.numbers, *self._beside.outcomes)
        return (*self._on, *self._times, *self.numbers, *outcomes, *drawn, *tested)

    def _categorised(self, table: Source, forecasts: Sequence[Forecast], name: str) -> Source:
        return with_category(table, forecasts, self._marks, name, self._key, self._shared["on_invalid"])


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
    return source.filter(in_read_spelling(where, source)) if where else source


def open_source(data: Any, options: FileOptions) -> Source:
    """Any supported kind of data as a `Source`."""
    if isinstance(data, Source):
        return data
    engine = None if options.partitions else open_engine(data)
    return engine or LocalSource(reader_for(data, options))
