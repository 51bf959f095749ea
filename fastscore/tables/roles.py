"""Which columns a job reads as numbers and which as labels, which a CSV file cannot say for itself."""

from collections.abc import Sequence
from typing import Any

from fastscore.families import Forecast
from fastscore.families.parameters import Parameter, column_name
from fastscore.sources.source import Wanted
from fastscore.tables.long import part_column


def forecast_roles(forecasts: Sequence[Forecast], observed: str) -> tuple[Wanted, Wanted]:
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
    is_text = any(column_name(category) is not None for category in categories)
    outcome = Wanted(outcomes=(observed,)) if is_text else Wanted(numbers=(observed,))
    return Wanted(numbers=tuple(numbers), labels=tuple(labels)), outcome
