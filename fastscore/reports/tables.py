"""Arrow tables as the cells that a page shows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from fastscore.plots.groups import label, rows_of
from fastscore.reports import wording
from fastscore.reports.standings import Standing
from fastscore.reports.study import Study
from fastscore.summaries.display import printable

_MOST_ROWS = 2000
_MOST_BARS, _MOST_UNSORTED = 50, 24
_PROSE = ("hint", "note", "measure")
_CALIBRATION = ("times", "gaps", "misplaced", "bias", "spread", "pvalue", "pvalue_min", "pvalue_max", "hint")
_SHARES = ("misplaced", "skill")


class Cell(NamedTuple):
    """`kind` is label, number, prose or bars. The text of bars is an SVG path in a unit square."""

    kind: str
    text: str


class Table(NamedTuple):
    title: str
    header: list[Cell]
    rows: list[list[Cell]]
    length: int
    notes: Sequence[str]
    is_open: bool


def shown(
    title: str, table: pa.Table, labels: Sequence[str], notes: Sequence[str] = (), is_open: bool = True
) -> Table:
    """`labels` are the columns that name a row. A column with nothing in it is left out."""
    names = [name for name in table.column_names if name in labels or _has_content(table[name])]
    kinds = {name: "label" if name in labels else _kind(table.schema.field(name)) for name in names}
    rows = [
        [Cell(kind, _text(kind, name, row[name])) for name, kind in kinds.items()]
        for row in rows_of(table.select(names).slice(0, _MOST_ROWS))
    ]
    if len(table) > _MOST_ROWS:
        notes = [f"These are the first {_MOST_ROWS:,} rows; evaluate, diagnose and compare give all.", *notes]
    header = [Cell(kind, printable(name)) for name, kind in kinds.items()]
    return Table(title, header, rows, len(table), [printable(note) for note in notes], is_open)


def _has_content(column: pa.ChunkedArray) -> bool:
    return any(column.to_pylist()) if pa.types.is_string(column.type) else column.null_count < len(column)


def _kind(field: pa.Field) -> str:
    if pa.types.is_list(field.type):
        return "bars"
    return "prose" if field.name in _PROSE else "label" if pa.types.is_string(field.type) else "number"


def _text(kind: str, name: str, value: Any) -> str:
    if kind == "label":
        return "null" if value is None else printable(str(value))
    if value is None:
        return "-" if kind == "number" else ""
    if kind == "bars":
        return _bars(value) if len(value) <= _MOST_BARS else ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        is_pvalue = "pvalue" in name.split("_")
        return (wording.pvalue if is_pvalue else wording.percent if name in _SHARES else wording.number)(
            value
        )
    return f"{value:,}" if isinstance(value, int) else printable(value)


def _bars(shares: list[float]) -> str:
    # A flat histogram stands at half height, unless a taller bar needs the room.
    top = max(*shares, 2 / len(shares))
    steps = (f"V{1 - share / top:.2f}H{edge / len(shares):.3g}" for edge, share in enumerate(shares, 1))
    return f"M0 1{''.join(steps)}V1"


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
        {"group": label(each.key), "leader": each.leader, "runner-up": each.runner_up}
        | {"cases": each.pair["cases"], "lead": negated(each.pair["difference"])}
        | {"lower": negated(each.pair["upper"]), "upper": negated(each.pair["lower"])}
        | {"adjusted_pvalue": each.pvalue, "clear": each.is_clear, "note": each.pair["note"]}
        for each in standings
    ]
    title = f"Each group's leader on {standings[0].score}, and its lead over the next model"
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
            "outcomes' over the forecast's: ideally 1. The p-value joins the group's tests. A hint is one "
            "reading of them: other faults can look the same.",
            *dict.fromkeys(
                note
                for name, result in study.results.items()
                for note in result.notes
                if note not in study.summaries[name].notes  # counts, which have their own table
            ),
        ]
    tables = [shown(title, table.select(columns), study.by, notes)]
    return [*tables, shown("Every test", tests, study.by, is_open=False)] if len(tests) else tables
