"""Lay a study out as a page."""

from collections.abc import Iterator, Mapping
from importlib import resources
from typing import Any

import pyarrow as pa

from fastscore.plots.canvas import needing_extra
from fastscore.reports import figures, tables
from fastscore.reports.calibration import calibration_findings
from fastscore.reports.ranking import MOST_TOLD, tested_ranking, untested_ranking
from fastscore.reports.standings import standings
from fastscore.reports.study import Study
from fastscore.reports.wording import Finding, counted, listed
from fastscore.summaries.display import printable

with needing_extra():
    import jinja2

_LEFT_OUT = {"n_missing": "a missing parameter or outcome", "n_invalid": "an invalid value"}


def render(
    study: Study, title: str, settings: Mapping[str, str], metadata: Mapping[Any, Any]
) -> tuple[str, tuple[str, ...]]:
    """The page, and its findings as plain text."""
    by_score = standings(study.comparison) if study.comparison else {}
    leads, counts = next(iter(by_score.values()), []), tables.row_counts(study)
    ranking = tested_ranking(study.comparison, by_score) if study.comparison else untested_ranking(study)
    answer = {
        "Which model is ahead" if study.model else "Scores": list(ranking),
        "Calibration": list(calibration_findings(study.entries)),
        "Rows to check": list(_troubles(counts)),
    }
    columns = dict.fromkeys(name for row in counts for name in row)
    count_table = pa.table({name: [row.get(name) for row in counts] for name in columns})
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = lambda value: "\n".join(map(printable, str(value).splitlines()))
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        title=title,
        answer=answer,
        sections={
            "Scores": (
                list(figures.score_galleries(study, by_score)),
                tables.score_tables(study, leads, len(leads) <= MOST_TOLD),
            ),
            "Calibration": (list(figures.calibration_galleries(study)), tables.calibration_tables(study)),
            "Rows": ([], [tables.shown("Scored (n), missing, invalid and infinite", count_table, ["model"])]),
        },
        settings=settings,
        metadata=metadata,
    )
    return page, tuple(printable(" ".join(finding).strip()) for own in answer.values() for finding in own)


def _troubles(counts: list[dict[str, Any]]) -> Iterator[Finding]:
    """Rows that the means leave out, or that make them infinite."""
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
            else:
                yield Finding(f"An {name} in {forecasts}{where}.", "One is enough to make a mean infinite.")
