"""From the caller's data and keywords to a source that has one row for each forecast and its outcome."""

from collections.abc import Sequence
from typing import Any

from fastscore.families import Forecast
from fastscore.front.opening import open_data
from fastscore.sources.source import Source, Wanted


def prepare(
    data: Any,
    forecasts: Sequence[Forecast],
    observed: str,
    *,
    by: Sequence[str] = (),
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    times: Sequence[str] = (),
    rest: bool = False,
    key: Sequence[str] = (),
    where: Any = None,
    truth: Any = None,
    on: Sequence[str] = (),
    missing: Any = (),
    threads: int | None = None,
) -> tuple[Source, list[Forecast]]:
    """The source, and the forecasts as they apply to it.

    `numbers`, `labels` and `times` are the job's other columns; `rest` says that it returns all the others.
    """
    if where or truth is not None or on or missing:
        raise ValueError("where=, truth=, on= and missing= are not supported")
    parameters = [name for forecast in forecasts for name in forecast.columns()]
    wanted = Wanted(
        numbers=(*parameters, observed, *numbers), labels=(*by, *key, *labels), times=tuple(times), rest=rest
    )
    return open_data(data, wanted), list(forecasts)
