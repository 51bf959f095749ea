"""The result of `diagnose`, as objects and as tables."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.calls.diagnosis.groups import GroupDiagnosis
from fastscore.stats.results import Result
from fastscore.summaries import Summary, display
from fastscore.summaries.totals import COUNT_FIELDS

_FLOAT = pa.float64()
_GROUP_COLUMNS: dict[str, tuple[pa.DataType, Callable[[Any], Any]]] = {
    "times": (pa.int64(), lambda group: len(group.series or ())),
    "gaps": (pa.int64(), lambda group: group.gaps),
    "pvalue": (_FLOAT, lambda group: group.battery and group.battery.pvalue),
    "bias": (_FLOAT, lambda group: group.bias),
    "spread": (_FLOAT, lambda group: group.spread),
    "below_1": (_FLOAT, lambda group: group.below_1),
    "above_99": (_FLOAT, lambda group: group.above_99),
    "misplaced": (_FLOAT, lambda group: group.histogram and group.histogram.misplaced),
}
_CORP_COLUMNS = ("miscalibration", "discrimination", "uncertainty")
_RANGE_COLUMNS = ("pvalue_min", "pvalue_max")
_TEST_COLUMNS = {
    "test": pa.string(),
    "statistic": _FLOAT,
    "pvalue": _FLOAT,
    **dict.fromkeys(_RANGE_COLUMNS, _FLOAT),
    "effect": _FLOAT,
    "measure": pa.string(),
    "note": pa.string(),
}
_LEVEL_COLUMNS = ("quantile_level", "share_below", "share_at_most", "band_lower", "band_upper", "pvalue")
OWN_COLUMNS = frozenset({*_GROUP_COLUMNS, *_LEVEL_COLUMNS, *_CORP_COLUMNS, *_TEST_COLUMNS, "hint"})


class Diagnosis:
    """`table` has a row for each group, `tests` one for each of its tests, and `groups` all the detail.

    For quantile forecasts, `levels` has a row for each group and level. `summary` is what `evaluate` gives.
    A value that does not exist is null, and `hint` or `note` says why.
    """

    def __init__(
        self,
        summary: Summary,
        sharpness: Mapping[str, pa.ChunkedArray],
        groups: Sequence[GroupDiagnosis],
        seed: int,
        repeats: int,
        *,
        score_notes: Sequence[str],
        test_notes: Sequence[str],
    ) -> None:
        self.summary, self.groups, self.seed, self.repeats = summary, tuple(groups), seed, repeats
        self._sharpness, self._more_score_notes, self._more_test_notes = sharpness, score_notes, test_notes

    @property
    def by(self) -> tuple[str, ...]:
        return self.summary.by

    @cached_property
    def table(self) -> pa.Table:
        summary = self.summary.table
        columns = {name: summary[name] for name in (*self.by, *COUNT_FIELDS)}
        for name, (kind, value) in _GROUP_COLUMNS.items():
            columns[name] = _column([value(group) for group in self.groups], kind)
            if name == "pvalue" and self.repeats > 1:
                ranges = [_range(group.draws or [group.battery]) for group in self.groups]
                columns |= {end: _column([ends[end] for ends in ranges], _FLOAT) for end in _RANGE_COLUMNS}
        columns["pit_histogram"] = summary["pit_histogram"]
        if any(group.corp for group in self.groups):
            for name in _CORP_COLUMNS:
                columns[name] = _column([getattr(group.corp, name, None) for group in self.groups], _FLOAT)
        columns |= self._sharpness
        columns |= {name: summary[name] for name in self.summary.scores if name != "pit"}
        return pa.table(columns | {"hint": _column([group.hint for group in self.groups], pa.string())})

    @cached_property
    def tests(self) -> pa.Table:
        owners, rows = [], []
        for number, group in enumerate(self.groups):
            if not group.battery or not group.effects:
                continue
            for name, test in group.battery.tests.items():
                effect, measure = group.effects[name]
                owners.append(number)
                rows.append(
                    {"test": name, "statistic": test.statistic, "pvalue": test.pvalue, "note": test.note}
                    | {"effect": effect, "measure": measure}
                    | _range([battery[name] for battery in group.draws] or [test])
                )
        columns = {name: self.summary.table[name].take(pa.array(owners, pa.int64())) for name in self.by}
        for name, kind in _TEST_COLUMNS.items():
            if self.repeats > 1 or name not in _RANGE_COLUMNS:
                columns[name] = _column([row[name] for row in rows], kind)
        return pa.table(columns)

    @cached_property
    def levels(self) -> pa.Table:
        owners, parts = [np.zeros(0, np.int64)], [np.zeros((len(_LEVEL_COLUMNS), 0))]
        for number, group in enumerate(self.groups):
            if found := group.coverage:
                owners.append(np.full(len(found.levels), number))
                parts.append(np.vstack([found.levels, found.below, found.at_most, found.band, found.pvalues]))
        columns = {name: self.summary.table[name].take(np.concatenate(owners)) for name in self.by}
        own = zip(_LEVEL_COLUMNS, np.hstack(parts), strict=True)
        return pa.table(columns | {name: _column(values, _FLOAT) for name, values in own})

    @property
    def notes(self) -> list[str]:
        """What a reader of the tables should also know."""
        return [*self._score_notes, *self._test_notes]

    @property
    def _score_notes(self) -> list[str]:
        empty = sum(not group.battery for group in self.groups)
        lacking = any(column.null_count > empty for column in self._sharpness.values())
        left_out = lacking * ["An interval is left out where some forecast lacks its ends."]
        return [*self.summary.notes, *left_out, *self._more_score_notes]

    @property
    def _test_notes(self) -> list[str]:
        notes = list(self._more_test_notes)
        if any(group.panel for group in self.groups):
            notes.append("Rows that share a time are not taken as independent: the tests use their means.")
        if any(group.draws for group in self.groups):
            advice = "" if self.repeats > 1 else "; repeats shows how far the p-values depend on the draws"
            notes.append(f"The tests use a randomized PIT, drawn with seed {self.seed}{advice}.")
        return notes

    @property
    def sections(self) -> list[tuple[pa.Table, list[str]]]:
        """The tables as shown, with their notes: calibration, sharpness and scores, levels, tests, hints."""
        scored = (*_CORP_COLUMNS, *self._sharpness, *self.summary.scores)
        optional = ("below_1", "above_99", *self._sharpness)
        empty = [name for name in optional if self.table[name].null_count == len(self.table)]
        scores = [name for name in self.table.column_names if name in scored and name not in empty]
        texts = self.tests["note"].to_pylist()
        marks = {text: f"[{number}]" for number, text in enumerate(dict.fromkeys(filter(None, texts)), 1)}
        tests = self.tests.drop_columns("note")
        if marks:
            tests = tests.append_column("note", pa.array([marks.get(text, "") for text in texts]))
        return [
            (self.table.drop_columns([*scores, *empty, "hint"]), []),
            *([(self.table.select([*self.by, *scores]), self._score_notes)] if scores else []),
            *([(self.levels, [])] if len(self.levels) else []),
            (tests, [*(f"{mark} {text}" for text, mark in marks.items()), *self._test_notes]),
            (self.table.select([*self.by, "hint"]), []),
        ]

    def _shown(self, show: Callable[..., str]) -> list[str]:
        return [show(table, self.by, notes) for table, notes in self.sections]

    def __repr__(self) -> str:
        return "\n\n".join(self._shown(display.as_text))

    def _repr_html_(self) -> str:
        return "".join(self._shown(display.as_html))


def _column(values: Any, kind: pa.DataType) -> pa.Array:
    return pa.array(values, kind, from_pandas=True)  # NaN as null


def _range(results: Sequence[Result | None]) -> dict[str, float | None]:
    pvalues = [result.pvalue for result in results if result and not math.isnan(result.pvalue)]
    return dict(zip(_RANGE_COLUMNS, (min(pvalues, default=None), max(pvalues, default=None)), strict=True))
