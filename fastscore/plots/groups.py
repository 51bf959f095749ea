"""Name the groups of a result, and find the ones that the caller means."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from fastscore.calls.diagnosis.groups import GroupDiagnosis
from fastscore.calls.diagnosis.result import Diagnosis
from fastscore.errors import unknown
from fastscore.plots.canvas import NothingToDraw, spelt
from fastscore.summaries.display import printable, python_values

Row = dict[str, Any]


def rows_of(table: pa.Table) -> list[Row]:
    columns = map(python_values, table.columns)
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def label(row: Mapping[str, Any], by: Sequence[str] | None = None) -> str:
    """A group in words."""
    return printable(" / ".join(_word(name, row[name]) for name in (row if by is None else by)))


def _word(name: str, value: Any) -> str:
    """Text speaks for itself, in quotes if it could be mistaken. A number needs its column's name."""
    if isinstance(value, str):
        return value if value and " / " not in f" {value} " else repr(value)
    return f"{name} {spelt(value)}"


def as_key(group: Any, by: Sequence[str]) -> Row:
    """`group=` is a dict of columns and values, or the values of the first columns in order."""
    if isinstance(group, Mapping):
        for name in group:
            if name not in by:
                raise unknown("group column", str(name), by)
        return dict(group)
    values = () if group is None else group if isinstance(group, tuple | list) else (group,)
    if len(values) > len(by):
        raise ValueError(f"group={group!r} has more values than the result has group columns: {list(by)}")
    return dict(zip(by, values, strict=False))


def matching(rows: Sequence[Mapping[str, Any]], key: Row) -> list[int]:
    """The numbers of the rows with this key, or else with its text: a date may be written out."""
    for form in (repr, str):
        wanted = {name: form(value) for name, value in key.items()}
        if found := [n for n, row in enumerate(rows) if all(form(row[c]) == wanted[c] for c in wanted)]:
            return found
    names = dict.fromkeys(label(row, list(key)) for row in rows)
    raise unknown("group", label(key), names) if rows else NothingToDraw("the result has no rows to draw")


def only(keys: Sequence[Mapping[str, Any]], by: Sequence[str], group: Any) -> int:
    """The number of the one group that is meant."""
    first, *others = matching(keys, as_key(group, by))
    if others:
        example = {name: keys[first][name] for name in by}
        raise ValueError(
            f"this plot shows one group, not {len(others) + 1}: choose it, as in group={example}"
        )
    return first


def diagnosed(result: Any, group: Any, kinds: str = "") -> GroupDiagnosis:
    """One group of a diagnosis. `kinds` names what else the plot would have taken."""
    if isinstance(result, Diagnosis):
        result = result.groups[only([each.key for each in result.groups], result.by, group)]
    if not isinstance(result, GroupDiagnosis):
        raise TypeError(f"this plot draws the result of {kinds}fs.diagnose, not a {type(result).__name__}")
    if result.series is None:
        raise NothingToDraw(f"there is nothing to draw: {label(result.key) or 'the data'} has no scored row")
    return result
