"""Values such as -9999 that stand for a missing one."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import blanked, plain, to_float64
from fastscore.columns.origin import Origin
from fastscore.columns.types import is_list, is_numeric, is_text, plain_type
from fastscore.columns.values import convert
from fastscore.sources.source import Source
from fastscore.sources.steps import Step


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
    names = tuple(schema.names)
    blank = partial(_blank_columns, names, tuple(words), _numbers(words))
    return source.with_step(Step(names, schema, blank))


def all_without_sentinels(words: Sequence[str], batch: pa.RecordBatch) -> pa.RecordBatch:
    """The batch with null wherever any column holds one of `words`."""
    names = batch.schema.names
    return (
        pa.record_batch(_blank_columns(names, words, _numbers(words), batch, Origin()), names)
        if words
        else batch
    )


def _numbers(words: Sequence[str]) -> np.ndarray:
    numbers = to_float64(convert(pa.array(words), pa.float64()).drop_null())
    with np.errstate(over="ignore"):
        # A fill value keeps its float32 rounding when it is widened, exactly or through its shortest text.
        rounded = numbers.astype(np.float32)[np.isfinite(numbers.astype(np.float32))]
    return np.unique([*numbers, *rounded.tolist(), *(float(str(number)) for number in rounded)])


def _blanked_type(kind: pa.DataType) -> pa.DataType:
    kind = plain_type(kind)
    return pa.list_(plain_type(kind.value_type)) if is_list(kind) else kind


def _blank_columns(
    names: Sequence[str], words: Sequence[str], numbers: np.ndarray, batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    return [_blank(batch[name], words, numbers) for name in names]


def _blank(array: pa.Array, words: Sequence[str], numbers: np.ndarray) -> pa.Array:
    array = plain(array)
    if is_list(array.type):
        ends = np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy())
        offsets = pa.array(np.append(0, ends), pa.int32())
        return pa.ListArray.from_arrays(
            offsets, _blank(array.flatten(), words, numbers), mask=array.is_null()
        )
    if is_text(array.type):
        absent = pc.is_in(array, pa.array(words))
    elif is_numeric(array.type):
        # An integer is no rounded float: 2**24 + 1 stands only for itself.
        spelt = numbers if pa.types.is_floating(array.type) else convert(pa.array(words), pa.float64())
        absent = pa.array(np.isin(to_float64(array), spelt))
    else:
        return array
    return blanked(array, absent) if absent.true_count else array
