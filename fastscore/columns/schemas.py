"""Find columns by name."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from fastscore.errors import unknown

_INTERNAL = "_fastscore "


def select_fields(schema: pa.Schema, columns: Iterable[str], place: str = "") -> pa.Schema:
    """The part of `schema` that `columns` name, each once."""
    fields = []
    for name in dict.fromkeys(columns):
        found = schema.get_all_field_indices(name)
        if not found:
            raise unknown("column", name, schema.names, place)
        if len(found) > 1:
            raise ValueError(f"{place or 'the data'} has {len(found)} columns named {name!r}")
        fields.append(schema.field(found[0]))
    return pa.schema(fields)


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def internal(purpose: str) -> str:
    """The name of a column that fastscore adds for its own use. No result shows it."""
    return _INTERNAL + purpose


def is_internal(name: str) -> bool:
    return name.startswith(_INTERNAL)


def as_drawn(name: str) -> str:
    """The column that holds the key `name` as seeded draws hash it, if it is compared in another form."""
    return internal(f"drawn {name}")


Names = str | Sequence[str] | None


def as_names(names: Names, keyword: str) -> tuple[str, ...]:
    """One column name, several or none, as a tuple without repeats."""
    if isinstance(names, set | frozenset):  # its order changes from run to run, and the draws would with it
        names = sorted(names, key=str)
    listed = (
        ()
        if names is None
        else tuple(names)
        if np.iterable(names) and not isinstance(names, str)
        else (names,)
    )
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{keyword}= takes column names, not {type(listed[0]).__name__} values")
    return tuple(dict.fromkeys(map(str, listed)))
