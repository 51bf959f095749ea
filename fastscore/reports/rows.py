"""In words and counts: the rows that were left out, scored infinite, or have crossing quantiles."""

from collections.abc import Iterator
from typing import Any

from fastscore.calls.comparison import Comparison
from fastscore.plots.groups import rows_of
from fastscore.reports.standings import model_name
from fastscore.reports.study import Study
from fastscore.reports.wording import Finding, counted, listed
from fastscore.summaries.totals import COUNT_FIELDS

_LEFT_OUT = {"n_missing": "a missing parameter or outcome", "n_invalid": "an invalid value"}


def row_counts(study: Study) -> list[dict[str, Any]]:
    """For each of the models side by side, or else for all rows."""
    return [
        {"model": "all" if name is None else name}
        | {count: sum(summary.table[count].to_pylist()) for count in COUNT_FIELDS}
        | {f"infinite {score}": count for score, count in summary.infinite.items() if score != "pit"}
        | ({"crossing": summary.crossing} if summary.crossing else {})
        for name, summary in study.summaries.items()
    ]


def row_findings(counts: list[dict[str, Any]]) -> Iterator[Finding]:
    """Rows that the means leave out, that make them infinite, or whose quantiles cross."""
    totals: dict[str, int] = {}
    for row in counts:
        totals |= {name: totals.get(name, 0) + count for name, count in row.items() if name != "model"}
    if not totals.pop("n"):
        yield Finding("No row could be scored.")
    for name, total in totals.items():
        if total:
            owners = [row["model"] for row in counts if row.get(name)] if len(counts) > 1 else []
            where = f" ({listed(owners)})" if owners else ""
            forecasts = counted(total, "forecast")
            if name in _LEFT_OUT:
                yield Finding(f"Left out: {forecasts} with {_LEFT_OUT[name]}{where}.")
            elif name == "crossing":
                yield Finding(f"Crossing quantiles in {forecasts}{where}.", "They are scored as given.")
            else:
                yield Finding(f"An {name} in {forecasts}{where}.", "One is enough to make a mean infinite.")


def comparison_findings(comparison: Comparison) -> Iterator[Finding]:
    """Forecasts that were scored, but could not be set against their rivals or lie far beyond them."""
    yield from (Finding("One forecast can decide a mean.", note) for note in comparison.wild_cases)
    rows = [r for r in rows_of(comparison.table) if r["n_off_grid"] and r["score"] == comparison.scores[0]]
    if rows:
        forecasts = counted(sum(row["n_off_grid"] for row in rows), "forecast")
        owners = listed(list(dict.fromkeys(map(model_name, rows))))
        yield Finding(
            f"Not compared: {forecasts} with other quantile levels or bins than the rest ({owners})."
        )
