"""Arrow tables as the cells that a page shows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from fastscore.plots.groups import rows_of
from fastscore.reports import wording
from fastscore.summaries.display import printable

_MOST_ROWS, _MOST_BARS = 2000, 50
_PROSE = ("hint", "note", "measure")
_SHARES = ("misplaced", "below_1", "above_99", "skill", "skill_lower", "skill_upper", "win_rate")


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
