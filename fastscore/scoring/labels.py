"""Feeds of labels. Kernels know only numbers, so each text becomes a code that no ordinary number equals."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.arrays import ARROW_ARRAYS, decoded, to_float64, unchunked
from fastscore.columns.hashing import hash_keys
from fastscore.columns.types import is_list, is_numeric, value_type
from fastscore.families.domains import TEXT_CODES
from fastscore.scoring import feeds


def codes(labels: Any) -> NDArray[np.float64]:
    """Numbers as they are, other labels as 52 bits of their hash, and NaN for null."""
    if is_numeric(labels.type):
        return to_float64(labels)
    labels = unchunked(labels) if getattr(labels, "num_chunks", 1) == 1 else decoded(labels)
    if isinstance(labels, pa.DictionaryArray) and len(labels.dictionary) < len(labels):
        return np.append(codes(labels.dictionary), np.nan)[
            labels.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        ]
    bits = hash_keys([labels])
    bits &= (1 << 52) - 1
    bits |= np.float64(TEXT_CODES).view(np.int64)
    if labels.null_count:
        return np.where(labels.is_valid().to_numpy(zero_copy_only=False), bits.view(np.float64), np.nan)
    return bits.view(np.float64)


class Labels(feeds.Numbers):
    """One label a row, from a flat Arrow array that stands for rows of this shape."""

    def __init__(self, labels: Any, shape: feeds.Shape) -> None:
        self.array, self.shape = labels, shape

    def _rows(self, shape: feeds.Shape, start: int, stop: int) -> Any:
        if self.shape == shape:
            return self.array[start:stop]
        numbers = feeds.Numbers(np.arange(len(self.array)).reshape(self.shape)).block(shape, start, stop)
        return decoded(self.array).take(numbers.astype(np.int64))

    def block(self, shape: feeds.Shape, start: int, stop: int) -> NDArray[np.float64]:
        return codes(self._rows(shape, start, stop))

    def shown(self, shape: feeds.Shape, row: int) -> Any:
        return self._rows(shape, row, row + 1)[0].as_py()


class LabelLists(feeds.ArrowLists):
    """A list of labels a row, or one list for all rows."""

    def __init__(self, lists: Any, shared: bool) -> None:
        super().__init__(lists)
        self.shape = () if shared else self.shape

    def _numbers(self, items: pa.Array) -> NDArray[Any]:
        return codes(items)

    def shown(self, shape: feeds.Shape, row: int) -> Any:
        return self.array[row % len(self.array)].as_py()


def _text(value: Any) -> tuple[Any, feeds.Shape] | None:
    """`value` as a flat Arrow array and its shape, unless it holds numbers."""
    array = feeds.as_array(value)
    if isinstance(array, np.ndarray):
        return None
    kind = value_type(array.type)
    if is_numeric(kind.value_type if is_list(kind) else kind):
        return None
    return array, (len(array),) if isinstance(value, ARROW_ARRAYS) or is_list(kind) else np.shape(value)


def labels(value: Any, role: str) -> feeds.Numbers:
    text = _text(value)
    return feeds.numbers(value, role) if text is None or is_list(text[0].type) else Labels(*text)


def label_lists(value: Any, role: str) -> feeds.ListFeed:
    if isinstance(value, list | tuple) and len({isinstance(label, str) for label in value}) > 1:
        raise ValueError(f"{role} must be all text or all numbers, not {value!r}")
    if (text := _text(value)) is None:
        return feeds.lists(value, role)
    array, shape = text
    if is_list(array.type):
        return LabelLists(array, shared=False)
    if len(shape) not in (1, 2):
        raise ValueError(f"{role} must be one list of labels, or one for each row")
    return LabelLists(pa.FixedSizeListArray.from_arrays(decoded(array), shape[-1]), shared=len(shape) == 1)
