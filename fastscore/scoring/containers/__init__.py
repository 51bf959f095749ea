"""xarray's and Dask's arrays in the array functions. Neither library is imported unless the caller has."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula
from fastscore.scoring.job import Arguments


def holds_containers(extra: Arguments, forecast: Forecast, key: Any) -> bool:
    """Whether any argument is a DataArray or a Dask array."""
    kinds = _loaded("xarray", "DataArray") + _loaded("dask.array", "Array")
    if not kinds:
        return False
    keys = key if isinstance(key, tuple | list) else [key]
    return _holds([forecast, *keys, *(value for _, value in extra.values())], kinds)


def apply_to_containers(
    formula: Formula, extra: Arguments, forecast: Forecast, key: Any, member_dim: str | None, **options: Any
) -> Any:
    """`arrays.apply`, with a result of the outermost kind among the arguments."""
    from fastscore.scoring.containers.arguments import Call

    call = Call.of(formula, extra, forecast, key, options)
    if _holds((operand.value for operand in call.operands()), _loaded("xarray", "DataArray")):
        from fastscore.scoring.containers.labelled import apply_by_name

        return apply_by_name(call, member_dim)
    from fastscore.scoring.containers.chunked import apply_by_chunk

    return apply_by_chunk(call)


def _loaded(module: str, name: str) -> tuple[type, ...]:
    kind = getattr(sys.modules.get(module), name, None)
    return () if kind is None else (kind,)


def _holds(values: Iterable[Any], kinds: tuple[type, ...]) -> bool:
    for value in values:
        if isinstance(value, kinds):
            return True
        if isinstance(value, Forecast) and _holds(value.given.values(), kinds):
            return True
        if isinstance(value, Mapping) and _holds(
            (v for v in value.values() if isinstance(v, Forecast)), kinds
        ):
            return True
    return False
