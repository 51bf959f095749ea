"""Recognise a long table from the forecast, and gather it into an ordinary wide one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import keep_rows, plain_batch, widen_batch
from fastscore.columns.hashing import hash_keys
from fastscore.columns.schemas import is_internal
from fastscore.columns.types import is_numeric, is_text, plain_schema, plain_type
from fastscore.families import Forecast, Histogram
from fastscore.families.parameters import column_name
from fastscore.sources.local import LocalSource
from fastscore.sources.source import Source
from fastscore.tables.gather import Gathering, KeyClash
from fastscore.tables.probabilities import with_edges

# A table is long if one of these parameters names a column of single numbers.
_LISTS = ("members", "sample", "values", "probs")
_PART_ROLES = ("member_id", "levels", "categories", "edges")


def part_column(forecast: Forecast) -> tuple[str, str] | None:
    """The field that could say which part of a forecast a row is, and the column that it names."""
    if ends := _bin_ends(forecast):
        return "edges", ends[0]
    named = ((role, column_name(forecast.given.get(role))) for role in _PART_ROLES)
    return next(((role, column) for role, column in named if column is not None), None)


def _bin_ends(forecast: Forecast) -> list[str]:
    """The columns in which each row of a long histogram would hold its bin's start, and perhaps its end."""
    if not isinstance(forecast, Histogram) or column_name(forecast.probs) is None:
        return []
    columns = forecast.parameters["edges"].columns(forecast.edges)
    return columns if column_name(forecast.edges) or len(columns) == len(forecast.edges) == 2 else []


def gather_long(
    source: Source,
    forecasts: Sequence[Forecast],
    key: Sequence[str],
    by: Sequence[str],
    single: Sequence[str],
    threads: int | None,
    on: Sequence[str] = (),
    keeps_members: bool = False,
    varying: Sequence[str] = (),
) -> tuple[Source, list[Forecast]]:
    """A row for each `key` and `by`, and the forecasts that describe those rows. A wide table stays as it is.

    `single` are the job's other columns, which must hold one value for each forecast.
    `on` are those of them that join the outcomes, which the key may lack.
    `keeps_members` keeps the members' labels too, as a list in each row.
    `varying` are further columns with a value for each part.
    """
    flags = [_is_long(forecast, source) for forecast in forecasts]
    if not any(flags):
        return source, list(forecasts)
    long = [forecast for forecast, flag in zip(forecasts, flags, strict=True) if flag]
    named = [name for forecast in forecasts for name in forecast.columns()]
    ends = _bin_ends(long[0])
    gathering = _gathering(source, long, key, by, [*named, *single], (*ends[1:], *varying))
    gathering = replace(gathering, keeps_members=keeps_members)
    given = plain_schema(source.select(gathering.columns))
    for field in given:
        if pa.types.is_nested(field.type):
            raise ValueError(f"a long table holds single values, but column {field.name!r} is {field.type}")

    # Only this process can read the rows again, to see what a key lacks.
    function = partial(_explained, source, gathering, on) if isinstance(source, LocalSource) else gathering
    wide = source.gather(gathering.key, given.names, function, gathering.schema(given), threads)
    if ends:
        wide = with_edges(wide, list(dict.fromkeys(one.columns()[0] for one in long)), ends, gathering.key)
    widened = [_widened(one, given) if flag else one for one, flag in zip(forecasts, flags, strict=True)]
    return wide, widened


def is_long(forecasts: Sequence[Forecast], source: Source) -> bool:
    return any(_is_long(forecast, source) for forecast in forecasts)


def _is_long(forecast: Forecast, source: Source) -> bool:
    columns = [column for name in _LISTS if (column := column_name(forecast.given.get(name))) is not None]
    member_id = column_name(forecast.given.get("member_id"))
    kinds = source.select(columns).types
    if any(is_numeric(kind) and (kind != pa.null() or member_id) for kind in kinds):
        return True
    if member_id is None and part_column(forecast) and columns and is_text(kinds[0]):
        raise ValueError(f"column {columns[0]!r} holds text, not numbers: convert it first")
    if member_id is not None:
        found = f"column {columns[0]!r} is {kinds[0]}" if columns else "it names no single column of numbers"
        raise ValueError(f"member_id= is for a long table, with one number in each row, but {found}")
    return False


def _gathering(
    source: Source,
    long: list[Forecast],
    key: Sequence[str],
    by: Sequence[str],
    needed: list[str],
    varying: Sequence[str],
) -> Gathering:
    first = long[0]
    parts = {
        (part_column(forecast), _listed_order(forecast), tuple(_bin_ends(forecast))) for forecast in long
    }
    if len(parts) > 1:
        raise ValueError("the forecasts of one long table must name the same members, levels or categories")
    named, order, _ = parts.pop()
    problem = (
        f"{first!r} names a column of single numbers, so the table is long, with several rows a forecast"
    )
    if named is None:
        roles = [f"{role}=" for role in _PART_ROLES if role in first.given]
        if not roles:
            raise ValueError(f"{problem}; {type(first).__name__} needs a list column or a list of columns")
        raise ValueError(f"{problem}: name the column that tells those rows apart with {' or '.join(roles)}")
    if not key:
        raise ValueError(f"{problem}: name the columns that identify a forecast with key=")

    role, part = named
    key = tuple(dict.fromkeys((*key, *by)))
    gathered = dict.fromkeys(
        column
        for forecast in long
        for name, (parameter, value) in forecast.arguments().items()
        if parameter and parameter.vector and name != role and (column := column_name(value)) is not None
    ) | dict.fromkeys(varying)
    for name in (part, *gathered):
        if name in key or (name == part and name in gathered):
            raise ValueError(f"column {name!r} varies within a forecast, so it cannot be in key= or by=")
    taken = {*key, part, *gathered}
    single = tuple(dict.fromkeys(name for name in needed if name not in taken))
    gathering = Gathering(key, part, role, tuple(gathered), single, order)
    unused = (
        field
        for field in source.schema
        if field.name not in gathering.columns and not is_internal(field.name)
    )
    flat = (field.name for field in unused if not pa.types.is_nested(plain_type(field.type)))
    return replace(gathering, unused=tuple(flat), mixed_widths=source.mixed_widths)


def _listed_order(forecast: Forecast) -> tuple[object, ...]:
    """The categories in order, where they are listed and `member_id` names each row's."""
    if "categories" not in forecast.given or forecast.given.get("member_id") is None:
        return ()
    categories = forecast.given["categories"]
    if categories is None or column_name(categories) is not None:
        raise ValueError("with member_id=, categories= must list the categories in their order")
    return tuple(pa.array(categories).to_pylist())


def _widened(forecast: Forecast, given: pa.Schema) -> Forecast:
    if forecast.given.get("member_id") is not None:
        return forecast.replace(member_id=None)
    if ends := _bin_ends(forecast):
        return forecast.replace(edges=ends[0])
    categories = column_name(forecast.given.get("categories"))
    if categories is not None and is_text(given.field(categories).type):
        return forecast.replace(ordered=False)  # rows have no order, and the alphabet's means nothing
    return forecast


def _explained(
    source: LocalSource, gathering: Gathering, on: Sequence[str], rows: pa.RecordBatch
) -> pa.RecordBatch:
    try:
        return gathering(rows)
    except KeyClash as clash:
        raise _with_cause(clash, source, gathering, on) from None


def _with_cause(clash: KeyClash, source: LocalSource, gathering: Gathering, on: Sequence[str]) -> KeyClash:
    """Read the key's rows again, with all their columns, to see what tells them apart."""
    (sought, _) = hash_keys([clash.rows[name] for name in gathering.key])
    rows: list[pa.RecordBatch] = []
    files: dict[str | None, None] = {}
    try:
        schema = plain_schema(source.select([*gathering.columns, *gathering.unused]))
        for batch, origin in source.batches(schema.names):
            is_sought = pa.array(hash_keys([batch[name] for name in gathering.key]) == sought)
            if is_sought.true_count:
                rows.append(widen_batch(plain_batch(keep_rows(batch, is_sought)), schema))
                files[origin.file] = None
                gathering(pa.concat_batches(rows))
    except KeyClash as again:
        differing = _differing(again.rows, gathering.unused)
        if not differing and len(files) > 1:
            return KeyClash(
                again.finding,
                f"Its rows are in {' and '.join(map(str, list(files)[-2:]))}: is some data there twice? "
                "If only the folders tell them apart, name those as in model=a and add that column to key=.",
            )
        differing = differing or _differing(again.rows, on)
        if not differing:
            return KeyClash(
                again.finding, "No other column tells them apart: is some of the data there twice?"
            )
        names = " and ".join(map(repr, differing))
        return KeyClash(again.finding, f"They differ in {names}: is {_which(differing)} missing from key=?")
    except ValueError:  # a stream that cannot be read again, or another column that cannot be read
        pass
    return clash


def _differing(rows: pa.RecordBatch, columns: Sequence[str]) -> list[str]:
    typed = (name for name in columns if rows[name].type != pa.null())
    return [name for name in typed if pc.count_distinct(rows[name], "all").as_py() > 1]


def _which(names: Sequence[str]) -> str:
    return "that column" if len(names) == 1 else "one of these"
