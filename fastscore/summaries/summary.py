"""The result of an evaluation."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from fastscore.columns.grouping import Regroup
from fastscore.columns.key_merging import in_common_types
from fastscore.summaries import display, storage
from fastscore.summaries.accumulation import Accumulation
from fastscore.summaries.layout import Layout
from fastscore.summaries.moments import INFINITE
from fastscore.summaries.tabulation import SortedTotals, count
from fastscore.summaries.totals import COUNT_FIELDS, CROSSING, Part, Totals

if TYPE_CHECKING:
    import xarray

_PRINTED_WIDTH = 120


def crossing_note(count: int, owners: str = "") -> str:
    forecasts = "1 forecast has" if count == 1 else f"{count:,} forecasts have"
    return f"{forecasts} crossing quantiles, scored as given{f' ({owners})' if owners else ''}."


class Summary:
    """Counts, mean scores and PIT histograms by group. `a + b` and `sum(...)` merge summaries.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> forecast = fs.Normal(loc="mu", scale=1)
        >>> monday = fs.evaluate(pa.table({"mu": [0.0], "y": [0.0]}), forecast, "y", scores="crps")
        >>> tuesday = fs.evaluate(pa.table({"mu": [1.0], "y": [3.0]}), forecast, "y", scores="crps")
        >>> (monday + tuesday).table["crps"].to_numpy().round(3)
        array([0.843])
    """

    def __init__(
        self, layout: Layout, parts: Sequence[Part] | Accumulation, ledger: frozenset[str] = frozenset()
    ) -> None:
        self._layout = layout
        self._totals = parts if isinstance(parts, Accumulation) else Accumulation(parts)
        self._ledger = ledger  # for each file, a digest with its job; for a part of one, "/" and its filter's

    @property
    def by(self) -> tuple[str, ...]:
        return self._layout.by

    @property
    def scores(self) -> tuple[str, ...]:
        return self._layout.scores

    @property
    def weighted(self) -> bool:
        return self._layout.weighted

    def __add__(self, other: Summary) -> Summary:
        if not isinstance(other, Summary):
            return NotImplemented
        self._layout.check_same(other._layout)
        if twice := _held_twice(self._ledger, other._ledger):
            files = "file" if twice == 1 else f"{twice:,} files"
            raise ValueError(
                f"both summaries hold the same job on the same {files}, so the rows would count twice. "
                "If this run is a retry, the total has them already"
            )
        ours, theirs = self._totals, other._totals
        if ours.key_schema != theirs.key_schema:
            first, second = in_common_types(ours.keys(), theirs.keys())
            ours, theirs = ours.with_keys(first), theirs.with_keys(second)
        return Summary(self._layout, ours + theirs, self._ledger | other._ledger)

    def holding(self, ledger: frozenset[str]) -> Summary:
        """This summary, noted to be that of some files, which a merge then refuses to count again."""
        return Summary(self._layout, self._totals, ledger)

    def regrouped(self, regroup: Regroup) -> Summary:
        """The summary of other groups, each of which is made of some of these."""
        parts = []
        for chunk in self._totals.chunks():
            rows, keys = regroup(chunk.keys)
            parts.append(Totals(keys, *(array[rows] for array in chunk.arrays)))
        # A lone part would be taken to hold each group once.
        nothing = Totals(parts[0].keys[:0], *(array[:0] for array in parts[0].arrays))
        return Summary(replace(self._layout, by=tuple(nothing.keys.schema.names)), [*parts, nothing])

    def __radd__(self, other: int) -> Summary:
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __reduce__(self) -> tuple[type, tuple[Layout, Accumulation, frozenset[str]]]:
        return Summary, (self._layout, self._totals, self._ledger)

    @cached_property
    def _sorted(self) -> SortedTotals:
        return SortedTotals(self._totals.chunks())

    @cached_property
    def table(self) -> pa.Table:
        """A row for each group, sorted by the `by` columns. What too few rows leave undefined is null."""
        return self._sorted.table(self._layout)

    @property
    def infinite(self) -> dict[str, int]:
        """For each score, how many rows had an infinite value and so made a mean infinite."""
        rows = np.sum([chunk.moments[:, :, INFINITE].sum(axis=0) for chunk in self._totals.chunks()], axis=0)
        counts = dict(zip(self._layout.terms, rows, strict=True))
        counts |= {name: max(counts[term] for term in one.terms) for name, one in self._layout.pooled.items()}
        return {name: int(counts[name]) for name in self.scores}

    @property
    def crossing_by_group(self) -> np.ndarray:
        """For each row of `table`, how many of its scored forecasts have quantiles that cross."""
        return self._sorted.gathered(partial(count, CROSSING))

    @property
    def crossing(self) -> int:
        """How many of the scored forecasts have a quantile below that of a lower level."""
        return int(self.crossing_by_group.sum())

    @property
    def notes(self) -> list[str]:
        """What a reader of the table should also know."""
        infinite = [
            f"{name} is infinite in {count:,} {'row' if count == 1 else 'rows'}."
            for name, count in self.infinite.items()
            if count
        ]
        return infinite + [crossing_note(self.crossing)] * bool(self.crossing)

    @property
    def brief(self) -> pa.Table:
        """What is printed: `table` without the standard deviations, and without counts that are all 0."""
        unused = [name for name in COUNT_FIELDS[1:] if not self.table[name].to_numpy().any()]
        return self.table.drop_columns([*self._layout.spreads.values(), *unused])

    def to_xarray(self) -> xarray.Dataset:
        """`table` as a Dataset with a dimension for each `by` column, and `pit_bin` for the histogram.

        A combination that no row has gets the count 0 and the mean NaN.

        Examples:
            >>> import fastscore as fs, pyarrow as pa
            >>> rows = pa.table({"lead": [1, 2, 2], "y": [1.0, 3.0, -3.0]})
            >>> summary = fs.evaluate(rows, fs.Normal(loc=0, scale=1), "y", by="lead", scores="rmse")
            >>> float(summary.to_xarray().rmse.sel(lead=2))
            3.0
        """
        from fastscore.summaries.gridded import as_dataset  # xarray is optional

        return as_dataset(self.table, self.by, self._layout.bins)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `table` and all that merging needs as a Parquet file, whole or not at all."""
        storage.save(self._layout, self._sorted, self.table, self._ledger, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Summary:
        """Read what `save` wrote."""
        layout, totals, ledger = storage.load(path)
        return cls(layout, [totals], ledger=ledger)

    def __repr__(self) -> str:
        return display.as_text(self.brief, self.by, self.notes, _PRINTED_WIDTH)

    def _repr_html_(self) -> str:
        return display.as_html(self.brief, self.by, self.notes)


def _held_twice(first: frozenset[str], second: frozenset[str]) -> int:
    """How many files both hold the same part of, or one the whole and the other any part."""
    wholes = (
        {entry.partition("/")[0] for entry in one} & other
        for one, other in ((first, second), (second, first))
    )
    return len((first & second).union(*wholes))
