"""Lists of columns given as a pattern, such as `members="ens_*"`."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

from fastscore.families import Forecast, Quantiles
from fastscore.families.parameters import Parameter
from fastscore.families.tabulated.level_names import is_pattern, levels_in


def patterns_of(forecast: Forecast) -> list[str]:
    found = (
        value
        for part in forecast.nested()
        for parameter, value in part.arguments().values()
        if parameter and parameter.vector
    )
    return [value for value in found if is_pattern(value)]


def with_columns_listed(forecast: Forecast, columns: Sequence[str], others: Collection[str]) -> Forecast:
    """Each pattern as the `columns` that it matches. It may match none of the `others` that the job reads."""

    def listed(parameter: Parameter, value: Any) -> Any:
        if not (parameter.vector and is_pattern(value)) or value in columns:
            return value
        if parameter.named_by or parameter.labels:
            raise ValueError(
                f"a pattern gives its columns in no sure order, so {parameter.name}={value!r} cannot be "
                f"paired with {parameter.named_by or 'anything'}=: list the columns"
                + (", or leave out levels= to read those from the names" * (parameter.named_by == "levels"))
            )
        return _matches(value, columns, others)

    if isinstance(forecast, Quantiles) and is_pattern(forecast.levels) and forecast.levels == forecast.values:
        names = _matches(forecast.values, columns, others)
        levels, names = map(list, zip(*sorted(zip(levels_in(names), names, strict=True)), strict=True))
        return Quantiles(values=names, levels=levels)
    return forecast.converted(listed)


def _matches(pattern: str, columns: Sequence[str], others: Collection[str]) -> list[str]:
    """In the order of their numbers: ens_2 comes before ens_10."""
    found = [name for name in columns if fnmatchcase(name, pattern)]
    if not found:
        shown = ", ".join(map(repr, columns[:20])) + ", ..." * (len(columns) > 20)
        raise ValueError(f"no column matches the pattern {pattern!r}; the data has {shown}")
    if taken := [name for name in found if name in others]:
        raise ValueError(
            f"the pattern {pattern!r} also matches {taken[0]!r}, which has another role: narrow it"
        )
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
