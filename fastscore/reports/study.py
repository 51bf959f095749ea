"""Run the analyses that a report shows, and put every model's groups in one table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from fastscore import calls
from fastscore.calls.comparison import Comparison
from fastscore.calls.comparison.scores import is_drawn, is_loss
from fastscore.calls.diagnosis.groups import GroupDiagnosis
from fastscore.calls.diagnosis.result import Diagnosis
from fastscore.calls.inputs import open_source
from fastscore.calls.models import meets_quantiles
from fastscore.calls.timeline import Horizon, group_columns
from fastscore.families import Forecast, Quantiles
from fastscore.plots.groups import rows_of
from fastscore.scoring.plan import Plan
from fastscore.sources.files.reader import FileOptions
from fastscore.sources.local import LocalSource
from fastscore.summaries import Summary


class Entry(NamedTuple):
    """One model in one group: its row of the study's table, and the result to draw it from."""

    key: dict[str, Any]
    row: dict[str, Any]
    result: Diagnosis | Summary
    place: int  # among the groups of `result`

    @property
    def diagnosis(self) -> GroupDiagnosis | None:
        return self.result.groups[self.place] if isinstance(self.result, Diagnosis) else None


@dataclass(frozen=True)
class Study:
    """`results` has one for each of the models side by side; otherwise just one, under None."""

    results: Mapping[str | None, Diagnosis | Summary]
    comparison: Comparison | None
    model: str | None  # the column of `table` that names the models
    horizon: Horizon | None
    scores: tuple[str, ...]  # the losses that all models have

    @property
    def by(self) -> tuple[str, ...]:
        name, result = next(iter(self.results.items()))
        return result.by if name is None else ("model", *result.by)

    @property
    def summaries(self) -> dict[str | None, Summary]:
        return {name: r.summary if isinstance(r, Diagnosis) else r for name, r in self.results.items()}

    def stacked(self, attribute: str) -> pa.Table:
        """One of the results' tables, for all models."""
        tables = []
        for name, result in self.results.items():
            table = getattr(result, attribute, None)
            if table is not None and name is not None:
                table = table.add_column(0, "model", pa.repeat(name, len(table)))
            tables += [] if table is None else [table]
        return pa.concat_tables(tables, promote_options="default") if tables else pa.table({})

    @cached_property
    def table(self) -> pa.Table:
        return self.stacked("table")

    @cached_property
    def entries(self) -> list[Entry]:
        """The groups that have a scored row."""
        places = [(result, n) for result in self.results.values() for n in range(len(result.table))]
        return [
            Entry({name: row[name] for name in self.by}, row, *place)
            for row, place in zip(rows_of(self.table), places, strict=True)
            if row["n"]
        ]


def study(
    data: Any,
    forecasts: Mapping[str | None, Forecast],
    observed: str,
    *,
    model: str | None,
    by: tuple[str, ...],
    scores: Any,
    timing: dict[str, Any],
    reading: dict[str, Any],
    summing: dict[str, Any],
    comparing: dict[str, Any],
    repeats: int,
) -> Study:
    """Without `timing` no calibration can be tested, and the results are summaries."""
    data, reading = _read_once(data), reading | {"truth": _read_once(reading["truth"])}
    # Beside quantiles, other forecasts are judged by their quantiles, which only a joint call can give them.
    is_joint = meets_quantiles(list(forecasts.values()), scores)
    judged = next(one for one in forecasts.values() if isinstance(one, Quantiles)) if is_joint else None
    plans = {
        name: Plan(judged or one, observed, scores, reading["on_invalid"], has_vectors=bool(reading["over"]))
        for name, one in forecasts.items()
    }
    asked = {name: plan.definitions for name, plan in plans.items()}
    first, *others = asked.values()
    shared = {name: score for name, score in first.items() if all(name in other for other in others)}
    losses = [name for name, score in shared.items() if is_loss(score)]

    comparison = None
    if (timing or comparing) and losses and (model or others):
        scorers: Any = forecasts.get(None, forecasts)
        # Left to choose, `compare` drops a log score that the models give on different scales.
        chosen = None if scores is None else {name: one for name, one in shared.items() if not is_drawn(one)}
        comparison = calls.compare(
            data,
            scorers,
            observed,
            model=model,
            by=by,
            scores=chosen,
            weights=summing["weights"],
            **timing,
            **reading,
            **comparing,
        )

    results: dict[str | None, Diagnosis | Summary] = {}
    by = group_columns(by, **timing) if timing else by
    options: dict[str, Any] = {
        "by": (model, *by) if None in forecasts and model else by,
        **reading,
        **summing,
    }
    entries: Any = {None: forecasts} if is_joint else forecasts
    for name, forecast in entries.items():
        plan = plans[name] if name in plans else next(iter(plans.values()))
        has_pit = not plan.has_vectors and _has_pit(plan.forecast, observed)
        options["scores"] = plan.definitions | ({"pit": "pit"} if has_pit else {})
        rows = data[name] if isinstance(data, dict) and name is not None else data
        if timing and has_pit:
            results[name] = calls.diagnose(rows, forecast, observed, repeats=repeats, **timing, **options)
        else:
            results[name] = calls.evaluate(rows, forecast, observed, **options)
    ranked = comparison.losses if comparison else tuple(losses)
    return Study(
        results, comparison, model or (None if None in forecasts else "model"), timing.get("horizon"), ranked
    )


def _read_once(data: Any) -> Any:
    """A stream in a form that refuses a second pass, in which it would otherwise seem empty."""
    if isinstance(data, dict):
        return {name: _read_once(one) for name, one in data.items()}
    opened = open_source(data, FileOptions()) if hasattr(type(data), "__arrow_c_stream__") else None
    return opened if isinstance(opened, LocalSource) and opened.reader.is_single_use else data


def _has_pit(forecast: Forecast, observed: str) -> bool:
    try:
        Plan(forecast, observed, "pit", "null")
    except ValueError:
        return False
    return True
