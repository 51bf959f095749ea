"""Values such as -9999 that stand for a missing one."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import plain, to_float64
from fastscore.columns.types import is_list, is_numeric, is_text, plain_type
from fastscore.columns.values import convert
from fastscore.sources.source import Source
from fastscore.tables.steps import Amendment, with_step


def sentinel_words(missing: Any) -> tuple[str, ...]:
    """What `missing=` names. Commas separate values, as they do columns, unless one is a decimal mark."""
    if missing is None:
        return ()
    is_several = isinstance(missing, Iterable) and not isinstance(missing, str)
    words: list[str] = []
    for word in map(str, missing if is_several else [missing]):
        if re.fullmatch(r"-?\d+,\d{3,}", word):
            raise ValueError(
                f"missing={word!r} may be one number or two: write a decimal point, or name each by itself"
            )
        words.append(word)
        if "," in word and not re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", word):
            words.extend(part.strip() for part in word.split(","))
    return tuple(words)


def without_sentinels(source: Source, columns: Sequence[str], words: Sequence[str]) -> Source:
    """The source with null wherever one of `columns`, or a list in one, holds one of `words`."""
    if not words:
        return source
    schema = pa.schema([(field.name, _blanked_type(field.type)) for field in source.select(columns)])
    function = partial(_blank_columns, schema, tuple(words))
    return with_step(source, Amendment(tuple(schema.names), schema, function))


def _blanked_type(kind: pa.DataType) -> pa.DataType:
    kind = plain_type(kind)
    return pa.list_(plain_type(kind.value_type)) if is_list(kind) else kind


def _blank_columns(schema: pa.Schema, words: tuple[str, ...], batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([_blank(batch[name], words) for name in schema.names], schema=schema)


def _blank(array: pa.Array, words: tuple[str, ...]) -> pa.Array:
    array = plain(array)
    if is_list(array.type):
        ends = np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy())
        offsets = pa.array(np.append(0, ends), pa.int32())
        return pa.ListArray.from_arrays(offsets, _blank(array.flatten(), words), mask=array.is_null())
    if is_text(array.type):
        absent = pc.is_in(array, pa.array(words))
    elif is_numeric(array.type):
        numbers = convert(pa.array(words), pa.float64()).drop_null()
        if array.type == pa.float32():  # which holds -999.9 only roughly
            numbers = numbers.cast(array.type)
        absent = pa.array(np.isin(to_float64(array), to_float64(numbers)))
    else:
        return array
    return pc.if_else(absent, pa.scalar(None, array.type), array) if absent.true_count else array
