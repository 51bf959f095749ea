"""Array functions on arguments that have labels or chunks. Dask is not imported unless the caller has."""

from typing import Any

from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula
from fastscore.scoring.alignment import aligned, is_container
from fastscore.scoring.alignment.operands import DASK_ARRAY, PANDAS, XARRAY, container_of, containers
from fastscore.scoring.job import Arguments


def holds_containers(extra: Arguments, forecast: Forecast, key: Any) -> bool:
    """Whether the arguments need more than to be read by position."""
    if key is not None:
        keys = key[:64] if isinstance(key, tuple | list) else [key]  # a longer list holds values, not arrays
        if any(map(is_container, keys)):
            return True
    found = containers([*(value for _, value in extra.values()), *forecast.given.values()])
    return bool(found) and not _are_columns_of_one_frame(found, forecast)


def _are_columns_of_one_frame(values: list[Any], forecast: Forecast) -> bool:
    """The usual case, in which small calls would feel the cost of aligning."""
    return (
        all(container_of(value) == PANDAS and value.ndim == 1 for value in values)
        and not any(parameter.vector for parameter in forecast.parameters.values())
        and all(value.index.is_(values[0].index) for value in values)
    )


def apply_to_containers(
    formula: Formula, extra: Arguments, forecast: Forecast, key: Any, member_dim: str | None, **options: Any
) -> Any:
    """`arrays.apply`, with a result of the outermost kind among the arguments."""
    from fastscore.scoring.containers.arguments import Call

    call = Call.of(formula, extra, forecast, key, options)
    operands = call.operands()
    places = list(range(len(operands)))
    if "y" not in extra and not any(container_of(operand.value) == XARRAY for operand in operands):
        # A plain result has no labels to show its order, which is the forecast's and not a threshold's.
        places = places[len(extra) :] + places[: len(extra)]
    found = aligned([operands[place] for place in places], member_dim)
    call = call.with_values(dict(zip(places, found.values, strict=True)))
    if any(container_of(value) == DASK_ARRAY for value in found.values):
        from fastscore.scoring.containers.chunked import apply_by_chunk

        result = apply_by_chunk(call)
    else:
        result = call.run()
    return found.labelled(result, formula if isinstance(formula, str) else None)
