"""Give the columns that filter, group and join rows the values that people mean by them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import blanked, decoded, plain
from fastscore.columns.dates import DateOrder, date_order, iso_dates
from fastscore.columns.grouping import group_rows
from fastscore.columns.keys import sort_order
from fastscore.columns.matching import as_compared, wider_twins
from fastscore.columns.origin import Origin
from fastscore.columns.periods import period_frequency, period_names
from fastscore.columns.schemas import as_drawn
from fastscore.columns.types import is_time
from fastscore.columns.values import is_blank
from fastscore.sources.source import Source
from fastscore.sources.steps import Step
from fastscore.where.conditions import Condition

Conversion = Callable[[pa.Array], pa.Array]

_TIME_READINGS = (pa.date32(), pa.timestamp("us"))

_Distinct = tuple[pa.Array, pa.Array]  # of a column's float32 and its float64 values


def with_times_read(source: Source, columns: Iterable[str], threads: int | None) -> Source:
    """Periods become their names, and dates in any unambiguous spelling become dates."""
    for field in source.select(columns):
        if frequency := period_frequency(field):
            source = _relabelled(source, field.name, pa.string(), partial(period_names, frequency))
        elif (order := date_order(field)) not in (None, DateOrder.UNSETTLED):
            finest = source.reduce([field.name], partial(_finest_reading, order), max, threads=threads)
            # Among other words, or with offsets that a type would lose, dates stay as they are written.
            if finest < len(_TIME_READINGS):
                kind = _TIME_READINGS[finest]
                source = _relabelled(source, field.name, kind, partial(_as_times, order, kind))
    return source


def in_read_spelling(where: Condition, source: Source) -> Condition:
    """With its dates respelt for the columns that `with_times_read` has turned into times."""
    read = (
        field
        for field in source.stored
        if date_order(field) and is_time(source.schema.field(field.name).type)
    )
    return where.with_iso_dates(pa.schema(read))


def may_keep(where: Condition, rows: pa.RecordBatch) -> pa.BooleanArray:
    """`where.may_hold`, for the CSV reader, which must ask before `with_times_read` has run."""
    pairs = zip(rows.columns, map(date_order, rows.schema), strict=True)
    respelt = [iso_dates(column, order) if order else column for column, order in pairs]
    return where.with_iso_dates(rows.schema).may_hold(
        pa.record_batch(respelt, rows.schema.names), nulls_are_unknown=True
    )


def with_widths_matched(source: Source, columns: Iterable[str], threads: int | None) -> Source:
    """Where files mix widths, a float32 label and the float64 labels that round to it become one."""
    for name in dict.fromkeys(columns):
        if name in source.mixed_widths and source.schema.field(name).type == pa.float64():
            narrow, wide = source.reduce([name], _distinct, _united, threads=threads)
            twins = wider_twins(narrow, wide.sort())
            source = _relabelled(source, name, pa.float64(), partial(_matched, narrow, twins))
    return source


def drawn_key(source: Source, key: Sequence[str]) -> tuple[str, ...]:
    """The columns that seeded draws hash. A key's draws never change with the way it is compared."""
    return tuple(
        as_drawn(name) if source.schema.get_field_index(as_drawn(name)) >= 0 else name for name in key
    )


def drawn_values(source: Source, columns: Sequence[str], threads: int | None) -> dict[str, Conversion]:
    """For draws made after the rows are gone: what turns a column's values into those that are hashed."""
    conversions: dict[str, Conversion] = {}
    for name, drawn in zip(columns, drawn_key(source, columns), strict=True):
        if drawn != name:
            pairs = source.reduce([name, drawn], _distinct_rows, _all_distinct_rows, threads=threads)
            conversions[name] = partial(_looked_up, *pairs.take(sort_order(pairs)).columns)
    return conversions


def _relabelled(source: Source, name: str, kind: pa.DataType, conversion: Conversion) -> Source:
    gives = pa.schema([(name, kind), source.schema.field(name).with_name(as_drawn(name))])
    return source.with_step(Step((name,), gives, partial(_with_original, name, conversion)))


def _with_original(
    name: str, conversion: Conversion, batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    original = decoded(batch[name])
    # Exactly, since a float32 is hashed as that float64.
    return [
        conversion(plain(original)),
        original.cast(pa.float64()) if original.type == pa.float32() else original,
    ]


def _finest_reading(order: DateOrder, batch: pa.RecordBatch, origin: Origin) -> int:
    """The first of `_TIME_READINGS` that holds all of the batch's values, or else their number."""
    text = iso_dates(_without_blanks(plain(batch[0]).unique()).drop_null(), order)
    patterns = (r"^\d{4}-\d\d-\d\d$", r"^\d{4}-\d\d-\d\d([T ][\d:.]+)?$", "")
    return next(n for n, one in enumerate(patterns) if not pc.match_substring_regex(text, one).false_count)


def _as_times(order: DateOrder, kind: pa.DataType, text: pa.Array) -> pa.Array:
    return iso_dates(_without_blanks(text), order).cast(kind)


def _without_blanks(text: pa.Array) -> pa.Array:
    return blanked(text, is_blank(text))


def _distinct(batch: pa.RecordBatch, origin: Origin) -> _Distinct:
    values = as_compared(batch[0], plain(batch[0]).type).unique().drop_null()
    if values.type == pa.float32():
        return values, pa.array([], pa.float64())
    return pa.array([], pa.float32()), values


def _united(earlier: _Distinct, later: _Distinct) -> _Distinct:
    narrow, wide = (pa.concat_arrays(pair).unique() for pair in zip(earlier, later, strict=True))
    return narrow, wide


def _matched(narrow: pa.Array, twins: pa.Array, values: pa.Array) -> pa.Array:
    places = pc.index_in(as_compared(values, pa.float32()), narrow)
    return pc.coalesce(twins.take(places), values.cast(pa.float64()))


def _distinct_rows(batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
    return group_rows(batch, batch.schema.names).keys


def _all_distinct_rows(earlier: pa.RecordBatch, later: pa.RecordBatch) -> pa.RecordBatch:
    return _distinct_rows(pa.concat_batches([earlier, later]), Origin())


def _looked_up(known: pa.Array, results: pa.Array, values: pa.Array) -> pa.Array:
    return results.take(pc.index_in(values, known))
