"""Lay a study out as a page."""

from collections.abc import Mapping
from importlib import resources
from typing import Any

import pyarrow as pa

from fastscore.plots.canvas import needing_extra
from fastscore.reports.calibration import calibration_findings
from fastscore.reports.galleries import calibration_galleries, score_galleries
from fastscore.reports.ranking import MOST_TOLD, tested_ranking, untested_ranking
from fastscore.reports.rows import comparison_findings, row_counts, row_findings
from fastscore.reports.scorecards import scorecards
from fastscore.reports.standings import standings
from fastscore.reports.study import Study
from fastscore.reports.table_text import shown
from fastscore.reports.tables import calibration_tables, score_tables
from fastscore.summaries.display import printable

with needing_extra():
    import jinja2


def render(
    study: Study, title: str, settings: Mapping[str, str], metadata: Mapping[Any, Any]
) -> tuple[str, tuple[str, ...]]:
    """The page, and its findings as plain text."""
    comparison = study.comparison
    by_score = standings(comparison) if comparison else {}
    leads, counts = next(iter(by_score.values()), []), row_counts(study)
    ranking = tested_ranking(comparison, by_score) if comparison else untested_ranking(study)
    answer = {
        "Which model is ahead" if study.model else "Scores": list(ranking),
        "Calibration": list(calibration_findings(study.entries)),
        "Rows to check": [*row_findings(counts), *(comparison_findings(comparison) if comparison else ())],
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
        scorecard=scorecards(comparison) if comparison and len(leads) > MOST_TOLD else None,
        answer=answer,
        sections={
            "Scores": (
                list(score_galleries(study, by_score)),
                score_tables(study, leads, len(leads) <= MOST_TOLD),
            ),
            "Calibration": (list(calibration_galleries(study)), calibration_tables(study)),
            "Rows": ([], [shown("Scored (n), missing, invalid and infinite", count_table, ["model"])]),
        },
        settings=settings,
        metadata=metadata,
    )
    return page, tuple(printable(" ".join(finding).strip()) for own in answer.values() for finding in own)
