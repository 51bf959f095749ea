"""Which columns a job reads as numbers and which as labels, which a CSV file cannot say for itself."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from fastscore.columns.arrays import blanked, plain
from fastscore.columns.origin import Origin
from fastscore.columns.types import is_list, is_number, is_text, plain_type
from fastscore.columns.values import is_missing
from fastscore.families import Forecast
from fastscore.families.parameters import Parameter, column_name
from fastscore.sources.files.csv.roles import ColumnRoles
from fastscore.sources.source import Source
from fastscore.sources.steps import Step
from fastscore.tables.long import part_column


def forecast_roles(forecasts: Sequence[Forecast], observed: str) -> tuple[ColumnRoles, ColumnRoles]:
    """What the forecasts need of their own columns, and of the outcome's."""
    labels = [named[1] for forecast in forecasts if (named := part_column(forecast))]
    categories: list[Any] = []

    def note(parameter: Parameter, value: Any) -> Any:
        if parameter.labels:
            labels.extend(parameter.columns(value))
        if parameter.name == "categories":
            categories.extend([value] if column_name(value) else value)
        return value

    for forecast in forecasts:
        forecast.converted(note)
    numbers = (name for forecast in forecasts for name in forecast.columns() if name not in labels)
    has_text = any(column_name(category) is not None for category in categories)
    outcome = ColumnRoles(outcomes=(observed,)) if has_text else ColumnRoles(numbers=(observed,))
    return ColumnRoles(numbers=tuple(numbers), labels=tuple(labels)), outcome


def with_outcomes_as_text(source: Source, forecasts: Sequence[Forecast], observed: str) -> Source:
    """Among the categories "0", "1" and "2+", a column of outcomes may happen to hold only numbers."""
    if not any(_has_text_categories(forecast, source) for forecast in forecasts):
        return source
    if not is_number(source.select([observed]).field(0).type):
        return source
    text = pa.schema([(observed, pa.string())])
    return source.with_step(Step((observed,), text, partial(_as_text, observed)))


def _has_text_categories(forecast: Forecast, source: Source) -> bool:
    categories = forecast.given.get("categories")
    if (column := column_name(categories)) is None:
        return categories is not None and all(isinstance(category, str) for category in categories)
    kind = plain_type(source.select([column]).field(0).type)
    return is_list(kind) and is_text(kind.value_type)


def _as_text(observed: str, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
    outcomes = plain(batch[observed])
    return [blanked(outcomes.cast(pa.string()), is_missing(outcomes))]
