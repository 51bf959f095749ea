"""The scores of vectors as array functions."""

import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import ARROW_ARRAYS, from_float64, to_float64
from fastscore.columns.status import INVALID
from fastscore.columns.types import is_numeric
from fastscore.errors import unknown
from fastscore.families import Ensemble, Forecast
from fastscore.families.options import Options, takes_options
from fastscore.families.parameters import Values, column_name
from fastscore.scoring import faults, feeds
from fastscore.scoring.alignment import Aligned, DifferentLabels, Operand, aligned
from fastscore.scoring.alignment.indexes import labels_of, order_of, taken
from fastscore.scoring.alignment.operands import DASK_ARRAY, PANDAS, XARRAY, container_of
from fastscore.scoring.job import Fault
from fastscore.scoring.vectors.arguments import (
    ENERGY,
    ENERGY_FAIR,
    FAULTS,
    Task,
    Vectors,
    VectorScore,
    check_size,
    variogram_order,
    vectors_of,
)
from fastscore.scoring.vectors.lists import check_type, depth_of, score_lists
from fastscore.scoring.vectors.scoring import score_vectors
from fastscore.system.threads import thread_count

Dims = Hashable | Sequence[Hashable]
_LISTS = ("members", "member_weights")


@takes_options
def energy_score(
    y: Values,
    ensemble: Ensemble | Values,
    fair: bool = False,
    *,
    weights: Values = None,
    over: Dims = None,
    **options: Unpack[Options],
) -> Any:
    """The energy score of vectors: mean |x_i - y| - mean |x_i - x_j| / 2, with Euclidean distances.

    With one component it is the CRPS (Gneiting and Raftery 2007).

    Args:
        y: the outcomes, of shape (..., d).
        ensemble: an `Ensemble`, or just its members, of shape (..., d, m).
        fair: whether to leave out the pairs i = j, which removes the bias that comes of an ensemble's size.
        weights: one for each component. Scaled to mean 1, they multiply the squared differences.
        over: the dimensions of DataArrays that run along a vector; by default the last one of `y`.
        options: `threads`, `on_invalid` and `member_dim`, as for every score.

    Examples:
        >>> import fastscore as fs
        >>> print(fs.energy_score([0, 0], fs.Ensemble(members=[[3, -3], [4, -4]])).round(9))
        2.5
    """
    return _score(ENERGY_FAIR if fair else ENERGY, y, ensemble, {"weights": weights}, over, options)


@takes_options
def variogram_score(
    y: Values,
    ensemble: Ensemble | Values,
    p: float = 0.5,
    pair_weights: Values = None,
    *,
    over: Dims = None,
    **options: Unpack[Options],
) -> Any:
    """The variogram score: the sum over ordered pairs (k, l) of (mean |x_k - x_l|^p - |y_k - y_l|^p)^2.

    It judges how components vary together, and is blind to a shift of them all (Scheuerer and Hamill 2015).

    Args:
        y: the outcomes, of shape (..., d), with d up to 10,000.
        ensemble: an `Ensemble`, or just its members, of shape (..., d, m).
        p: the order, above 0.
        pair_weights: a d x d matrix that multiplies each pair's term, or one such for each row.
        over: the dimensions of DataArrays that run along a vector; by default the last one of `y`.
        options: `threads`, `on_invalid` and `member_dim`, as for every score.

    Examples:
        >>> import fastscore as fs
        >>> print(fs.variogram_score([0, 1], fs.Ensemble(members=[[0, 0], [2, 4]]), p=1))
        8.0
    """
    return _score(variogram_order(p), y, ensemble, {"pair_weights": pair_weights}, over, options)


def _score(
    score: VectorScore, y: Any, ensemble: Any, more: dict[str, Any], over: Dims, options: Options
) -> Any:
    ensemble = ensemble if isinstance(ensemble, Forecast) else Ensemble(members=ensemble)
    given = vectors_of(y, ensemble)._replace(**more)
    if named := [*ensemble.columns(), *filter(None, map(column_name, given))]:
        raise ValueError(f"{named[0]!r} names a column: pass arrays here, or a table to fs.score")
    task = Task({"score": score}, ensemble.skip_missing)
    arrays = {
        name: value for name, value in given._asdict().items() if value is not None and name != "pair_weights"
    }
    operands = [Operand(name, value, name in _LISTS) for name, value in arrays.items()]
    member_dim = options.get("member_dim")
    if member_dim is None and ensemble.member_id in getattr(given.members, "dims", ()):
        member_dim = ensemble.member_id
    found = aligned(operands, member_dim)
    arrays = {name: _as_array(name, value) for name, value in zip(arrays, found.values, strict=True)}
    dims = _vector_dims(found, over, y)
    if found.data_arrays:
        arrays = {
            name: _with_components_last(value, found, dims, name in _LISTS) for name, value in arrays.items()
        }
    if given.pair_weights is not None:
        labels = found.labels[dims[0]] if len(dims) == 1 else None
        arrays["pair_weights"] = _as_array("pair_weights", _in_order(given.pair_weights, labels))
    strict, threads = faults.raises_on_invalid(options.get("on_invalid", "raise")), options.get("threads")
    if any(container_of(value) == DASK_ARRAY for value in arrays.values()):
        result = _by_chunk(Vectors(**arrays), task, strict, thread_count(threads or 1))
    elif any(isinstance(value, ARROW_ARRAYS) for value in arrays.values()):
        result = _of_lists(Vectors(**arrays), task, strict, thread_count(threads))
    else:
        result = _of_arrays(task, strict, thread_count(threads), tuple(arrays), *arrays.values())
    return found.without(dims).labelled(result, score if isinstance(score, str) else "variogram")


def _as_array(name: str, value: Any) -> Any:
    """NumPy or Dask, or else Arrow's lists."""
    if container_of(value) == DASK_ARRAY or isinstance(array := feeds.as_array(value), np.ndarray):
        return value if container_of(value) == DASK_ARRAY else array
    if is_numeric(array.type):
        return to_float64(array)
    if depth_of(array.type) == 1 and name == "members":
        raise ValueError(
            "y must have the shape (..., d) and the members (..., d, m), with m members in each component"
        )
    check_type(name, array.type, name)
    return array


def _vector_dims(found: Aligned, over: Dims, y: Any) -> list[Hashable]:
    if over is None:
        return list(y.dims if container_of(y) == XARRAY else found.labels)[-1:]
    if not found.data_arrays:
        raise ValueError(
            "over= names dimensions of DataArrays; in plain arrays a vector runs along y's last axis"
        )
    dims = list(over) if isinstance(over, list | tuple) else [over]
    for dim in dims:
        if dim not in found.labels:
            raise unknown("dimension", str(dim), map(str, found.labels), "the rows")
    return dims


def _with_components_last(array: Any, found: Aligned, dims: list[Hashable], vector: bool) -> Any:
    """An aligned array with the dimensions of the vector as one axis, after those of the rows."""
    rows = list(found.labels)
    if array.ndim <= vector:
        return array
    array = array[(None,) * (len(rows) + vector - array.ndim)]
    inner = [rows.index(dim) for dim in dims]
    outer = [axis for axis in range(len(rows)) if axis not in inner]
    array = array.transpose(*outer, *inner, *[len(rows)] * vector)
    own, items = array.shape[: len(outer)], array.shape[len(rows) :]
    sizes = [found.shape[axis] for axis in inner]
    return np.broadcast_to(array, (*own, *sizes, *items)).reshape(*own, math.prod(sizes), *items)


def _in_order(pair_weights: Any, components: Any) -> Any:
    """A labelled matrix, with both axes in the order of the components."""
    if container_of(pair_weights) not in (PANDAS, XARRAY) or components is None:
        return pair_weights
    for axis in range(pair_weights.ndim)[-2:]:
        if (labels := labels_of(pair_weights, axis)) is not None:
            if (order := order_of(labels, components)) is None:
                raise DifferentLabels(
                    "pair_weights is not labelled with the components: pass its .to_numpy()"
                )
            pair_weights = taken(pair_weights, order, axis)
    return pair_weights


def _refuse_invalid(status: Any) -> None:
    if status.size and (row := faults.first_invalid(status.reshape(-1))) is not None:
        index = tuple(map(int, np.unravel_index(row, status.shape)))
        place = f"row {index[0] if len(index) == 1 else index}" if index else ""
        raise faults.invalid(Fault(FAULTS[status[index] - INVALID], {}), place)


def _of_arrays(task: Task, strict: bool, threads: int, names: Sequence[str], *arrays: Any) -> Any:
    vectors = Vectors(**{name: feeds.as_array(array) for name, array in zip(names, arrays, strict=True)})
    values, status = score_vectors(vectors, task, threads)
    if strict:
        _refuse_invalid(status)
    return values["score"][()]


def _of_lists(vectors: Vectors, task: Task, strict: bool, threads: int) -> Any:
    """The result is Arrow if the outcomes are."""
    own_axes = {"members": 2, "member_weights": 2, "pair_weights": math.inf}
    columns = {}
    for name, value in vectors._asdict().items():
        has_rows = isinstance(value, np.ndarray) and value.ndim > own_axes.get(name, 1)
        columns[name] = (
            pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(value)) if has_rows else value
        )
    counts = {len(value) for value in columns.values() if isinstance(value, ARROW_ARRAYS)}
    if len(counts) > 1:
        raise ValueError(f"the arguments differ in their number of rows: {sorted(counts)}")
    values, status = score_lists(Vectors(**columns), counts.pop(), task, threads)
    if strict:
        _refuse_invalid(status)
    if isinstance(vectors.y, ARROW_ARRAYS):
        return from_float64(values["score"], status, int(np.count_nonzero(status)))
    return values["score"]


def _by_chunk(vectors: Vectors, task: Task, strict: bool, threads: int) -> Any:
    """One lazy task for each chunk of the rows, in which whole vectors are joined."""
    import dask.array as da

    shape, axes = vectors.row_shape(), vectors.own_axes()
    check_size(task, *axes["members"])
    pairs = []
    for number, (name, own) in enumerate(axes.items()):
        array = da.asarray(getattr(vectors, name))
        array = array[(None,) * (len(shape) + len(own) - array.ndim)]
        if any(blocks > 1 for blocks in array.numblocks[len(shape) :]):
            array = array.rechunk(("auto",) * len(shape) + (-1,) * len(own))
        pairs += [array, (*range(len(shape)), *(len(shape) + 2 * number + axis for axis in range(len(own))))]
    score = functools.partial(_of_arrays, task, strict, threads, tuple(axes))
    return da.blockwise(
        score, tuple(range(len(shape))), *pairs, meta=np.empty((0,) * len(shape)), concatenate=True
    )
