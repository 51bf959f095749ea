"""Dask arrays: one lazy task for each chunk of the result."""

import functools
import math
import uuid
from typing import Any

import dask.array as da
import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import ARROW_ARRAYS, decoded, to_float64
from fastscore.columns.precision import DOUBLE, precision_of
from fastscore.columns.types import is_list, is_numeric
from fastscore.errors import InvalidForecast
from fastscore.scoring import feeds
from fastscore.scoring.alignment import Operand, refuse_pairs
from fastscore.scoring.containers.arguments import Call
from fastscore.scoring.containers.chunk import Chunk


def apply_by_chunk(call: Call) -> da.Array:
    given = {place: found for place, operand in enumerate(call.operands()) if (found := _rows(operand))}
    ndim = max((array.ndim - vector for array, vector in given.values()), default=0)
    axes = tuple(range(ndim))
    # Row axes line up from the right, as in NumPy. Each list has an axis of its own.
    indices = [
        (*axes[ndim - array.ndim + vector :], *[ndim + place] * vector)
        for place, (array, vector) in given.items()
    ]
    _check_shapes(call, given)
    pairs = [
        item for (array, _), index in zip(given.values(), indices, strict=True) for item in (array, index)
    ]
    chunks, arrays = da.core.unify_chunks(*pairs, warn=False)
    pairs[::2] = arrays
    whole = tuple(sum(chunks[axis]) for axis in axes)

    # A run without rows finds what is wrong with the call now, and stands in for the arrays from here on.
    call = call.with_values({place: _no_rows(*found) for place, found in given.items()})
    call.run(seed=None)
    if not any(map(math.isnan, whole)):
        for axis in axes:
            pairs += [da.from_array(np.cumsum((0, *chunks[axis][:-1])), chunks=1), (axis,)]
    elif call.options["seed"] is not None and not call.keys:
        raise ValueError(
            "a seed needs key= or compute_chunk_sizes() here, or each chunk would repeat the others' draws"
        )
    return da.blockwise(
        functools.partial(_score_chunk, call, tuple(given), whole),
        axes,
        *pairs,
        name=f"fastscore-{uuid.uuid4().hex}",  # unseeded draws differ from call to call
        meta=np.empty((0,) * ndim),
        adjust_chunks={axis: chunks[axis] for axis in axes},
        align_arrays=False,
        concatenate=True,
    )


def _rows(operand: Operand) -> tuple[da.Array, bool] | None:
    """The operand as a Dask array, and whether its last axis is a list. None if all rows share it."""
    value, vector = operand.value, operand.vector
    if not isinstance(value, da.Array):
        if type(value) is not np.ndarray:
            value = _key_values(value) if operand.name == "key" else feeds.as_array(value)
        if not isinstance(value, np.ndarray):
            vector = vector and not is_list(value.type)
            is_wide = is_numeric(value.type) and precision_of(value) == DOUBLE
            value = to_float64(value) if is_wide else decoded(value).to_numpy(zero_copy_only=False)
        if value.ndim <= vector or np.isscalar(operand.value):
            return None
        value = da.from_array(value, chunks=-1, name=False)
    vector = vector and value.ndim > 0
    if vector and value.numblocks[-1] > 1:
        # Joining the lists must not multiply the size of a chunk.
        is_sized = value.dtype != object and not any(map(math.isnan, value.shape))
        value = value.rechunk({axis: "auto" for axis in range(value.ndim - 1) if is_sized} | {-1: -1})
    return value, vector


def _key_values(key: Any) -> np.ndarray:
    if np.ndim(key) != 1:
        return np.asarray(key)
    array = decoded(key if isinstance(key, ARROW_ARRAYS) else pa.array(key, from_pandas=True))
    # As floats, which is how NumPy holds nulls, large integers would run together.
    exact = array.null_count and pa.types.is_integer(array.type)
    return np.array(array.to_pylist(), object) if exact else array.to_numpy(zero_copy_only=False)


def _check_shapes(call: Call, given: dict[int, tuple[da.Array, bool]]) -> None:
    shapes = {place: array.shape[: array.ndim - vector] for place, (array, vector) in given.items()}
    operands = call.operands()
    refuse_pairs({operands[place].name: shape for place, shape in shapes.items()}, "y" not in call.extra)
    try:
        da.core.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{operands[place].name} {shape}" for place, shape in shapes.items())
        raise ValueError(
            f"the rows do not broadcast together: {listed} (lists run along the last axis)"
        ) from None


def _no_rows(array: da.Array, vector: bool) -> np.ndarray:
    return np.empty((0, 1) if vector else 0, array.dtype)


def _score_chunk(call: Call, places: tuple[int, ...], whole: feeds.Shape, *blocks: Any) -> np.ndarray:
    starts = tuple(int(start[0]) for start in blocks[len(places) :])
    call = call.with_values(dict(zip(places, blocks, strict=False)))
    threads = 1 if call.options["threads"] is None else call.options["threads"]
    if len(starts) == len(whole):
        return np.asarray(call.run(threads=threads, chunk=Chunk(starts, whole)))
    try:
        return np.asarray(call.run(threads=threads, chunk=Chunk((0,) * len(whole), whole)))
    except InvalidForecast as error:
        error.add_note("The row is counted from the start of its chunk.")
        raise
