"""The arrays of a call as one flat list, and the library that each is from."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastscore.families.forecast import Forecast

PANDAS, XARRAY, DASK_ARRAY, DASK_FRAME, TABLE, FORECAST = range(1, 7)
_KINDS = {
    ("pandas", "Series"): PANDAS,
    ("pandas", "DataFrame"): PANDAS,
    ("fastscore", "IndexedLists"): PANDAS,
    ("xarray", "DataArray"): XARRAY,
    ("dask", "Array"): DASK_ARRAY,
    ("dask", "Series"): DASK_FRAME,
    ("dask", "DataFrame"): DASK_FRAME,
    ("polars", "DataFrame"): TABLE,
    ("pyarrow", "Table"): TABLE,
    ("pyarrow", "RecordBatch"): TABLE,
    ("fastscore", "Forecast"): FORECAST,
}
_PLAIN = frozenset({np.ndarray, float, int, bool, str, list, type(None)})


class Operand(NamedTuple):
    name: str
    value: Any
    vector: bool = False  # it has an axis that runs within a row
    owner: Forecast | None = None  # whose parameter it is


class IndexedLists:
    """Arrow lists with a pandas index. It stands in for a Series, which cannot hold lists that overlap."""

    ndim, dtype = 1, np.dtype(object)

    def __init__(self, lists: Any, index: Any) -> None:
        self.lists, self.index, self.axes, self.shape = lists, index, [index], (len(lists),)

    def take(self, order: Any, axis: int = 0) -> "IndexedLists":
        return IndexedLists(self.lists.take(order), self.index.take(order))

    def __arrow_array__(self, type: Any = None) -> Any:
        return self.lists


def container_of(value: Any) -> int:
    """One of the kinds above, or 0 for anything that is only ever read by position."""
    return _kind(value.__class__)


@functools.lru_cache(maxsize=256)
def _kind(cls: Any) -> int:
    names = ((base.__module__.partition(".")[0], base.__name__) for base in cls.__mro__)
    return next((_KINDS[name] for name in names if name in _KINDS), 0)


def is_container(value: Any) -> bool:
    """Whether `value`, or a part of this forecast or dict, has labels or chunks or is a table."""
    if type(value) is dict:
        return bool(containers(value.values()))
    kind = _kind(value.__class__)
    return bool(containers(value.given.values())) if kind == FORECAST else kind != 0


def containers(values: Iterable[Any]) -> list[Any]:
    return [value for value in values if type(value) not in _PLAIN and is_container(value)]


def operands_of(forecast: Forecast) -> list[Operand]:
    """The parameters that hold values, in the order in which `Forecast.converted` visits them."""
    return [
        Operand(name, value, owner.parameters[name].vector, owner)
        for owner in forecast.nested()
        for name, (_, value) in owner.arguments().items()
    ]


def with_values(forecast: Forecast, values: Iterator[Any]) -> Forecast:
    """The forecast with the next of `values` as its operands. If none is new, it keeps what it prepared."""
    pairs = [(operand.value, next(values)) for operand in operands_of(forecast)]
    if all(old is new for old, new in pairs):
        return forecast
    remaining = iter(pairs)
    return forecast.converted(lambda *_: next(remaining)[1])
