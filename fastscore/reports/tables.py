"""Choose the tables that a page shows."""

from collections.abc import Sequence

import pyarrow as pa

from fastscore.plots.groups import label
from fastscore.reports.standings import Standing
from fastscore.reports.study import Study
from fastscore.reports.table_text import Table, shown

_MOST_UNSORTED = 24
_CALIBRATION = (
    "times",
    "gaps",
    "misplaced",
    "bias",
    "spread",
    "below_1",
    "above_99",
    "pvalue",
    "pvalue_min",
    "pvalue_max",
    "hint",
)


def score_tables(study: Study, standings: Sequence[Standing], told: bool) -> list[Table]:
    """`told` says that the findings have named every group's leader."""
    comparison, table = study.comparison, study.table
    hidden = {*_CALIBRATION, "pit", "pit_std", "pit_histogram"} - {*study.by, *study.scores}
    own = [name for name in table.column_names if name not in hidden]
    each = shown(
        "Scores and counts, on each group's own rows", table.select(own), study.by, (), not comparison
    )
    if not comparison:
        return [each]
    models, pairs = comparison.sections
    tables = [
        shown(models.title, models.table, models.labels, comparison.notes, told),
        shown(pairs.title, pairs.table, pairs.labels, is_open=False),
        each,
    ]
    return tables if told else [_leaders(standings), *tables]


def _leaders(standings: Sequence[Standing]) -> Table:
    def negated(value: float | None) -> float | None:
        return value and -value

    rows = [
        {"group": label(each.key), "best": each.leader, "runner-up": each.runner_up}
        | {"cases": each.pair["cases"], "advantage": negated(each.pair["difference"])}
        | {"lower": negated(each.pair["upper"]), "upper": negated(each.pair["lower"])}
        | {"adjusted_pvalue": each.pvalue, "clear": each.is_clear, "note": each.pair["note"]}
        for each in standings
    ]
    title = f"Each group's best model on {standings[0].score}, and its advantage over the next model"
    return shown(title, pa.Table.from_pylist(rows), ["group"])


def calibration_tables(study: Study) -> list[Table]:
    table, tests = study.table, study.stacked("tests")
    wanted = ("n", "pit_histogram", *_CALIBRATION) if len(tests) else ("n", "pit_histogram")
    if "pit_histogram" not in table.column_names:
        return []
    columns = [*study.by, *(name for name in wanted if name in table.column_names and name not in study.by)]
    if len(tests) and not any(table["gaps"].to_pylist()):
        columns.remove("gaps")
    title, notes = "Calibration by group", []
    if len(tests) and len(table) > _MOST_UNSORTED:
        title, table = f"{title}, the smallest p-values first", table.sort_by("pvalue")
    if len(tests):
        notes = [
            "Bias is the outcome less the forecast, in standard deviations: ideally 0. Spread is the "
            "outcomes' over the forecast's: ideally 1. Each far tail, below_1 and above_99, should hold 1%. "
            "The p-value joins the group's tests. A hint is one "
            "reading of them: other faults can look the same.",
            *dict.fromkeys(
                note
                for name, result in study.results.items()
                for note in result.notes
                if note not in study.summaries[name].notes  # counts, which have their own table
            ),
        ]
    tables = [shown(title, table.select(columns), study.by, notes)]
    details = {"Every test": tests, "Every quantile level": study.stacked("levels")}
    return tables + [shown(title, own, study.by, is_open=False) for title, own in details.items() if len(own)]
