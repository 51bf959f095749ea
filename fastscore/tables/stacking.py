"""Several tables as one, each under its model's name."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import plain, widen
from fastscore.columns.matching import as_compared
from fastscore.columns.origin import Origin
from fastscore.columns.types import common_type, is_text, plain_type, shared_type
from fastscore.columns.values import is_blank, show
from fastscore.sources.local import LocalSource
from fastscore.sources.source import Source
from fastscore.sources.steps import Step


def with_name(source: Source, column: str, name: str, any_column: str) -> Source:
    """Each row with `name` in a new column. `any_column` tells how many rows a batch has."""
    return source.with_step(Step((any_column,), pa.schema([(column, pa.string())]), partial(_repeated, name)))


def stack(
    sources: Mapping[str, Source], columns: Sequence[str], keys: Sequence[str], threads: int | None
) -> Source:
    """The rows of all, with null in the `columns` that one lacks. Equal `keys` get equal values."""
    first, *others = sources.values()
    if len({isinstance(one, LocalSource) or type(one) for one in sources.values()}) > 1:
        raise ValueError("the models' data must be on one engine: local, Dask or Spark")
    owned = {
        model: [name for name in columns if name in source.schema.names] for model, source in sources.items()
    }
    schemas = {model: source.select(owned[model]) for model, source in sources.items()}
    schema = pa.schema([(name, _type_for(name, schemas, name in keys)) for name in columns])
    first, *others = (
        source.with_step(Step(tuple(owned[model]), schema, partial(_conformed, model, schema, tuple(keys))))
        for model, source in sources.items()
    )
    return first.stack(others, columns, threads)


def _type_for(name: str, schemas: Mapping[str, pa.Schema], is_key: bool) -> pa.DataType:
    kinds = {model: plain_type(own.field(name).type) for model, own in schemas.items() if name in own.names}
    distinct = list(dict.fromkeys(kinds.values()))
    kind = reduce(lambda a, b: a and shared_type(a, b), distinct) if is_key else common_type(distinct)
    if kind is None and len(distinct) > 1 and any(map(is_text, distinct)) and not is_key:
        kind = None if any(one.num_fields for one in distinct) else pa.string()
    if kind is None:
        found = ", ".join(f"{one} for {model!r}" for model, one in kinds.items())
        raise ValueError(f"column {name!r} must have one type for all models, but it is {found}")
    return kind


def _repeated(name: str, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
    return [pa.repeat(name, len(batch))]


def _conformed(
    model: str, schema: pa.Schema, keys: Sequence[str], batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    present = set(batch.schema.names)

    def column(field: pa.Field) -> pa.Array:
        given = plain(batch[field.name]) if field.name in present else pa.nulls(len(batch), field.type)
        if given.type == field.type or field.name not in keys:
            return widen(given, field.type)
        converted = as_compared(given, field.type)
        if is_text(given.type) and len(lost := given.filter(converted.is_null())):
            for word in lost.filter(pc.invert(is_blank(lost)))[:1]:
                raise ValueError(
                    f"column {field.name!r} is {field.type} for another model, but {model!r} has "
                    f"{show(word)}: store it as text for all"
                )
        return converted

    return list(map(column, schema))
