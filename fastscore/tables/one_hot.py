"""Outcomes that are given as a 0 or 1 for each category, in rows or in columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import list_parts, plain, to_float64
from fastscore.columns.origin import Origin
from fastscore.columns.types import is_list, plain_type
from fastscore.columns.values import show_row
from fastscore.families import Categorical, Cumulative, Forecast
from fastscore.families.parameters import column_name
from fastscore.sources.source import Source
from fastscore.sources.steps import Step
from fastscore.tables.long import part_column


class OneHot(str):
    """As text, it is the name of the column that will hold each outcome's category."""

    columns: tuple[str, ...]

    def __repr__(self) -> str:
        return f"one_hot({', '.join(map(repr, self.columns))})"


def one_hot(*columns: str) -> str:
    """Say that the outcomes are 1 for the category that occurred and 0 for the others. Pass it as `observed`.

    For a `Cumulative` forecast they are 1 at each edge that the outcome does not exceed.

    Args:
        columns: one for each of the forecast's categories, in their order; or the one column of a long table.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> rows = pa.table({"p": [0.25], "q": [0.75], "fell": [0], "rose": [1]})
        >>> forecast = fs.Categorical(probs=["p", "q"], categories=["down", "up"])
        >>> fs.score(rows, forecast, fs.one_hot("fell", "rose"), scores="brier")["brier"].to_pylist()
        [0.125]
    """
    if not columns or not all(isinstance(name, str) for name in columns):
        raise TypeError("one_hot takes the names of columns, each as an argument of its own")
    outcome = OneHot(columns[0] if len(columns) == 1 else f"category of {', '.join(columns)}")
    outcome.columns = columns
    return outcome


def classes_of(forecast: Forecast) -> Any:
    """The categories or edges to which indicators belong; None for any other family."""
    if isinstance(forecast, Categorical):
        return forecast.categories
    return forecast.edges if isinstance(forecast, Cumulative) else None


def indicator_columns(observed: str, forecast: Forecast, on: Collection[str]) -> tuple[str, ...]:
    """The columns of 0 and 1, if the outcomes are such. A truth that is joined on the category has one."""
    if isinstance(observed, OneHot):
        return observed.columns
    part = part_column(forecast)
    return (observed,) if classes_of(forecast) is not None and part and part[1] in on else ()


def with_category(
    source: Source,
    forecasts: Sequence[Forecast],
    columns: tuple[str, ...],
    observed: str,
    key: Any,
    on_invalid: str,
) -> Source:
    """`observed` as the class that the indicators in `columns` mark: one column of lists, or several."""
    forecast = forecasts[0]
    if len({repr(np.asarray(classes_of(one)).tolist()) for one in forecasts}) > 1:
        raise ValueError("with one_hot, all forecasts must have the same categories in the same order")
    if (classes := classes_of(forecast)) is None:
        raise ValueError(f"one_hot needs a Categorical or Cumulative forecast, not {type(forecast).__name__}")
    column, is_cumulative = column_name(classes), isinstance(forecast, Cumulative)
    if len(columns) == 1 and not is_list(source.select(columns).field(0).type):
        raise ValueError(
            f"one_hot needs a column for each category, or a long table, not just {columns[0]!r}"
        )
    if len(columns) > 1 and (column is not None or len(classes) != len(columns)):
        raise ValueError(
            f"one_hot names {len(columns)} columns, so the forecast must list as many categories"
        )
    listed = None if column else pa.array(classes)
    kind = plain_type(
        source.select([str(column)]).field(0).type.value_type if listed is None else listed.type
    )
    key = tuple(name for name in key if name in source.schema.names)
    read = _Marked(columns, column, listed, is_cumulative, key, on_invalid == "raise")
    reads = (*columns, *filter(None, [column]), *key)
    gives = pa.schema([(observed, pa.float64() if is_cumulative else kind)])
    return source.with_step(Step(reads, gives, read))


@dataclass(frozen=True)
class _Marked:
    columns: tuple[str, ...]
    column: str | None  # of the classes, unless they are `listed`
    listed: pa.Array | None
    is_cumulative: bool
    key: tuple[str, ...]
    raises: bool

    def _indicators(self, batch: pa.RecordBatch) -> tuple[np.ndarray, np.ndarray]:
        """A row for each forecast, and which of its places exist."""
        if len(self.columns) > 1:
            marks = np.column_stack([to_float64(batch[name]) for name in self.columns])
            return marks, np.ones(marks.shape, bool)
        items, starts, lengths = list_parts(batch[self.columns[0]])
        places = np.arange(lengths.max(initial=1))
        padded = np.append(to_float64(items), np.nan)
        return padded.take(starts[:, None] + places, mode="clip"), places < lengths[:, None]

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
        marks, exists = self._indicators(batch)
        ones, zeros = exists & (marks == 1), exists & (marks == 0)
        has_gaps = (exists & np.isnan(marks)).any(axis=1) | ~exists.any(axis=1)
        is_bad = (exists & ~ones & ~zeros & ~np.isnan(marks)).any(axis=1)
        classes, starts, sizes = self._classes(batch)
        is_bad |= exists.any(axis=1) & (exists.sum(axis=1) != sizes)
        if self.is_cumulative:
            is_bad |= (np.maximum.accumulate(ones, axis=1) & zeros).any(axis=1)
            is_unknown = has_gaps
        else:
            is_bad |= (ones.sum(axis=1) > 1) | (~ones.any(axis=1) & ~has_gaps)
            is_unknown = ~ones.any(axis=1)
        if self.raises and is_bad.any():
            row = int(is_bad.argmax())
            shape = "0 up to some edge and 1 from there on" if self.is_cumulative else "one 1 and otherwise 0"
            owner = f" for ({show_row(batch, row, self.key)})" if self.key else ""
            raise ValueError(
                f"the outcomes in {', '.join(map(repr, self.columns))} must be {shape}, but{owner} they are "
                f"{marks[row][exists[row]].tolist()}"
            )
        is_null = is_unknown | is_bad
        found = classes.take(pa.array(starts + ones.argmax(axis=1), mask=is_null))
        if self.is_cumulative:  # without any 1, the outcome lies beyond the last edge
            return [pa.array(np.where(ones.any(axis=1), to_float64(found), np.inf), mask=is_null)]
        return [plain(found)]

    def _classes(self, batch: pa.RecordBatch) -> tuple[pa.Array, Any, Any]:
        return list_parts(batch[self.column]) if self.listed is None else (self.listed, 0, len(self.listed))
