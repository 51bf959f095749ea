"""Hash the columns that identify a forecast. The hash keys seeded draws, so it must never change.

It depends on values alone: 7 is the same as an integer of any width, a float or a decimal; an instant is
the same in any unit or zone, and a date is its midnight; text is its UTF-8 bytes; NaN is null.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.arrays import ARROW_ARRAYS, decoded, to_float64, unchunked
from fastscore.compilation import inline, int64, kernel, reads, uint8, uint64, writes
from fastscore.compilation.lanes import Bits

Words = NDArray[np.uint64]

_NULL = np.uint64(0x7FF8_6E75_6C6C_0000)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = np.uint64(30), np.uint64(27), np.uint64(31)


@inline
def mix(bits: Bits) -> Bits:
    """A bijection in which each bit affects all: SplitMix64's finaliser (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> _SHIFTS[0])) * _MULTIPLIERS[0]
    bits = (bits ^ (bits >> _SHIFTS[1])) * _MULTIPLIERS[1]
    return bits ^ (bits >> _SHIFTS[2])


@kernel(reads(uint8), reads(uint64, strided=True), reads(int64), writes(uint64))
def _hash_text(text: Any, windows: Any, offsets: Any, words: Any) -> None:
    """Mix each text's length, and then its bytes eight at a time. `windows` are the 8 bytes from each one."""
    for row in range(len(words)):
        first, stop = offsets[row], offsets[row + 1]
        state = np.uint64(stop - first + 1) * _GOLDEN
        while first < stop:
            size = min(8, stop - first)
            if first < len(windows):
                word = windows[first] & (~np.uint64(0) >> np.uint64(64 - 8 * size))
            else:
                word = np.uint64(0)
                for position in range(size):
                    word |= np.uint64(text[first + position]) << np.uint64(8 * position)
            state = mix(state ^ word)
            first += 8
        words[row] = state


@kernel(writes(uint64), reads(uint64))
def _absorb(hashes: Any, words: Any) -> None:
    for row in range(len(hashes)):
        hashes[row] = mix(hashes[row] + _GOLDEN) ^ words[row]


def _text_words(array: pa.Array) -> Words:
    array = array.cast(pa.large_binary())
    _, offsets, text = array.buffers()
    words = np.empty(len(array), np.uint64)
    text = np.frombuffer(text or b"", np.uint8)
    windows = np.ndarray((max(0, len(text) - 7),), "<u8", text, strides=(1,))
    _hash_text(text, windows, np.frombuffer(offsets, np.int64)[array.offset :], words)
    return words


def _integer_words(array: pa.Array) -> Words:
    return array.cast(pa.int64(), safe=False).fill_null(0).to_numpy().view(np.uint64)


def _float_words(values: NDArray[np.float64]) -> Words:
    whole = (np.floor(values) == values) & (np.abs(values) < 2.0**63)
    words = np.where(whole, np.where(whole, values, 0).astype(np.int64), values.view(np.int64))
    return np.where(np.isnan(values), _NULL, words.view(np.uint64))


def _decimal_words(array: pa.Array) -> Words:
    from pyarrow import compute  # slow to import, and plain arrays never need it

    # A whole number keeps its low 64 bits, which a float would round away.
    wide = array.cast(pa.decimal256(76, array.type.scale))
    truncated = wide.cast(pa.decimal256(76, 0), safe=False)
    whole = compute.equal(truncated.cast(wide.type), wide).fill_null(False).to_numpy(zero_copy_only=False)
    low = np.frombuffer(truncated.buffers()[1], np.uint64)[4 * truncated.offset :: 4][: len(array)]
    return np.where(whole, low, _float_words(to_float64(array)))


def _time_words(array: pa.Array) -> Words:
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    ticks = array.view(pa.int64() if array.type.bit_width == 64 else pa.int32())
    return _integer_words(ticks) * np.uint64(_NANOSECONDS[array.type.unit])


def _words(array: Any) -> Words:
    """One word for each value, equal for equal values."""
    if isinstance(array, pa.ChunkedArray) and array.num_chunks > 1:
        return np.concatenate([_words(chunk) for chunk in array.chunks])
    array = unchunked(array)
    if isinstance(array, pa.DictionaryArray) and len(array.dictionary) <= len(array):
        indices = array.indices.cast(pa.int64()).fill_null(len(array.dictionary)).to_numpy()
        return np.append(_words(array.dictionary), _NULL)[indices]
    array = decoded(array)
    if array.null_count == len(array):
        return np.full(len(array), _NULL)
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
        words = _integer_words(array)
    elif pa.types.is_floating(array.type):
        words = _float_words(to_float64(array))
    elif pa.types.is_decimal(array.type):
        words = _decimal_words(array)
    elif pa.types.is_temporal(array.type) and not pa.types.is_interval(array.type):
        words = _time_words(array)
    elif pa.types.is_nested(array.type) or pa.types.is_interval(array.type):
        raise ValueError(f"a key must hold numbers, text or times, not {array.type}")
    else:
        words = _text_words(array)
    return (
        np.where(array.is_valid().to_numpy(zero_copy_only=False), words, _NULL) if array.null_count else words
    )


def hash_keys(arrays: Sequence[Any]) -> NDArray[np.int64]:
    """64 bits for each row of these Arrow arrays. The order of the arrays matters."""
    hashes = np.zeros(len(arrays[0]), np.uint64)
    for array in arrays:
        _absorb(hashes, np.ascontiguousarray(_words(array)))
    return hashes.view(np.int64)


def key_columns(key: Any, shape: tuple[int, ...]) -> list[Any]:
    """An array function's key (an array, a table or a list of arrays) as Arrow arrays of a value a row."""
    if isinstance(key, str):
        raise ValueError(f"key names the column {key!r}: pass its values here, or a table to fs.score")
    if hasattr(key, "levels"):  # a pandas MultiIndex
        key = key.to_frame(index=False)
    if hasattr(key, "columns"):
        parts = pa.table(key.reset_index(drop=True) if hasattr(key, "reset_index") else key).columns
    else:
        parts = key if isinstance(key, tuple | list) and any(map(_dimensions, key)) else [key]
    rows = math.prod(shape)
    if rows > 1 and not any(map(_dimensions, parts)):
        raise ValueError("key must tell the rows apart, and a single value would give them all one draw")
    columns = []
    for part in parts:
        if _dimensions(part) != 1 or len(shape) != 1:
            part = np.broadcast_to(part, shape).reshape(-1)
        if isinstance(part, np.ndarray) and part.dtype.kind in "mM":
            part = part.astype(np.promote_types(part.dtype, f"{part.dtype.kind}8[s]"))  # Arrow has no hours
        columns.append(part if isinstance(part, ARROW_ARRAYS) else pa.array(part, from_pandas=True))
        if len(part) != rows:
            raise ValueError(f"key has {len(part)} values for {rows} rows")
    return columns


def _dimensions(array: Any) -> int:
    return 1 if isinstance(array, ARROW_ARRAYS) else np.ndim(array)
