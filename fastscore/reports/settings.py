"""What it takes to make the same report again."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from fastscore import __version__
from fastscore.families import Forecast
from fastscore.reports.study import Study
from fastscore.sources.files.listing import as_patterns
from fastscore.system.locations import without_secrets


def settings_of(
    data: Any, forecasts: Mapping[str | None, Forecast], given: Mapping[str, Any], study: Study
) -> dict[str, str]:
    """Keywords with their values as Python writes them. Those that were left empty are left out."""
    keywords = {**given, "truth": None}
    if given["scores"] is not None:  # by name, since some may be functions
        keywords["scores"] = next(iter(study.summaries.values())).scores
    if study.comparison:
        keywords |= {"baseline": study.comparison.baseline, **asdict(study.comparison.settings)}
    return {
        "data": _described(data),
        **({} if given["truth"] is None else {"truth": _described(given["truth"])}),
        **{"forecast" if name is None else f"forecast {name}": repr(one) for name, one in forecasts.items()},
        **{
            name: repr(list(value) if isinstance(value, tuple) else value)
            for name, value in keywords.items()
            if value is not None and not (isinstance(value, tuple | list) and not value)
        },
        "fastscore version": __version__,
    }


def _described(data: Any) -> str:
    if isinstance(data, dict):
        return "; ".join(f"{name}: {_described(one)}" for name, one in data.items())
    if (patterns := as_patterns(data)) is not None:
        return ", ".join(map(without_secrets, patterns))
    return f"a {type(data).__module__.partition('.')[0]} {type(data).__name__}"
