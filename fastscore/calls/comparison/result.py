"""The result of `compare`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.calls.comparison.case_means import CaseMeans, numbered
from fastscore.calls.comparison.contest import Contest, Row, Settings
from fastscore.calls.comparison.model_scorer import is_scored
from fastscore.calls.timeline import split_series
from fastscore.summaries import display

_COUNT, _NUMBER = pa.int64(), pa.float64()
_LEFT_OUT = ("n_missing", "n_invalid", "n_off_grid")
_MODEL_COLUMNS = {
    **dict.fromkeys(("cases", "times"), _COUNT),
    **dict.fromkeys(
        ("mean", "lower", "upper", "skill", "relative_skill", "scaled_skill", "set_pvalue"), _NUMBER
    ),
    "in_set": pa.bool_(),
    "own_mean": _NUMBER,
    **dict.fromkeys(("own_cases", *_LEFT_OUT), _COUNT),
    "note": pa.string(),
}
_PAIR_COLUMNS = {
    **dict.fromkeys(("cases", "times"), _COUNT),
    **dict.fromkeys(("difference", "lower", "upper", "statistic", "pvalue", "adjusted_pvalue"), _NUMBER),
    "note": pa.string(),
}
_NAMES = ("score", "model", "model_a", "model_b")


def check_columns(by: Sequence[str], time: str, scores: Sequence[str]) -> None:
    """Refuse names that would collide in one of the tables."""
    for names in ([*by, *{*_NAMES, *_MODEL_COLUMNS, *_PAIR_COLUMNS}], [*by, time, "model", "cases", *scores]):
        ((name, uses),) = Counter(names).most_common(1)
        if uses > 1:
            raise ValueError(f"the comparison would have two columns named {name!r}: rename one of them")


class Section(NamedTuple):
    """A table as it is printed: without the columns that would say nothing."""

    title: str
    table: pa.Table
    labels: tuple[str, ...]


class _Group(NamedTuple):
    slots: np.ndarray  # its rows among the distinct groups and times, in time order
    contests: dict[str, Contest]


class Comparison:
    """`table` has a row for each group, score and model, the best first; `pairs` has one for each two models.

    What the data leaves undefined is null, and the row's `note` or the `notes` say why.
    """

    def __init__(
        self,
        cells: CaseMeans,
        horizon: int | str,
        baseline: int | None,
        settings: Settings,
        *,
        signed_scores: Collection[str],
        notes: Sequence[str],
    ) -> None:
        *by, self.time = cells.keys.schema.names
        self.by, self.scores, self.horizon, self.settings = tuple(by), tuple(cells.means), horizon, settings
        self.baseline = None if baseline is None else cells.models[baseline].as_py()
        self._models, self._notes = cells.models, tuple(notes)
        self._slots, slot = numbered(cells.keys, cells.keys.schema.names)
        self._keys, group = numbered(cells.keys, self.by)
        self._groups = self._split(cells, slot, group)

        model_rows: list[Row] = []
        pair_rows: list[Row] = []
        for number, (_, contests) in enumerate(self._groups):
            for score, contest in contests.items():
                labels = {"group": number, "score": score}
                ranked = contest.model_rows(baseline, score not in signed_scores)
                model_rows += [labels | row for row in ranked]
                pair_rows += [labels | row for row in contest.pair_rows([row["model"] for row in ranked])]
        self.table = self._table(model_rows, ["model"], _MODEL_COLUMNS)
        self.pairs = self._table(pair_rows, ["model_a", "model_b"], _PAIR_COLUMNS)

    def _split(self, cells: CaseMeans, slot: np.ndarray, group: np.ndarray) -> list[_Group]:
        scored = np.bincount(slot, is_scored(cells.states).any(axis=1)) > 0
        all_series = split_series(self._slots, scored, self.by, self.time, self.horizon)
        starts = np.searchsorted(group, np.arange(len(all_series) + 1))
        places = np.zeros(len(self._slots), np.intp)
        groups = []
        for series, start, stop in zip(all_series, starts, starts[1:], strict=False):
            places[series.rows] = np.arange(len(series.rows))
            own = slice(start, stop)
            contests = {
                s: Contest(cells, own, places[slot[own]], series, s, self.settings) for s in self.scores
            }
            groups.append(_Group(series.rows, contests))
        return groups

    def _table(self, rows: list[Row], models: Sequence[str], columns: Mapping[str, pa.DataType]) -> pa.Table:
        def column(name: str, kind: pa.DataType) -> pa.Array:
            values = (row.get(name) for row in rows)
            return pa.array([None if value == "" else value for value in values], kind, from_pandas=True)

        return pa.table(
            {
                **{name: self._keys[name].take(column("group", _COUNT)) for name in self.by},
                "score": column("score", pa.string()),
                **{name: self._models.take(column(name, _COUNT)) for name in models},
                **{name: column(name, kind) for name, kind in columns.items()},
            }
        )

    @cached_property
    def by_time(self) -> pa.Table:
        """A row for each group, model and time: the mean scores on the cases that all its models share."""
        none = np.zeros(0, np.int64)
        slots, models, cases = [none], [none], [none]
        means: dict[str, list[np.ndarray]] = {score: [np.zeros(0)] for score in self.scores}
        for group in self._groups:
            first = group.contests[self.scores[0]]
            shared = first.shared(first.entrants)
            present = np.flatnonzero(shared.cases)
            for model in first.entrants:
                slots.append(group.slots[present])
                models.append(np.full(len(present), model))
                cases.append(shared.cases[present])
                for score, contest in group.contests.items():
                    means[score].append(contest.per_time(model, shared, "time")[present])
        keys = self._slots.take(np.concatenate(slots))
        return pa.table(
            {
                **{name: keys[name] for name in self.by},
                "model": self._models.take(np.concatenate(models)),
                self.time: keys[self.time],
                "cases": np.concatenate(cases),
                **{score: np.concatenate(parts) for score, parts in means.items()},
            }
        )

    @property
    def notes(self) -> list[str]:
        """What a reader of the tables should also know."""
        settings = self.settings
        return [
            *self._notes,
            f"Lower scores are better. Means give each {settings.weighting} the same weight; lower and upper "
            f"bound {100 * settings.level:g}% intervals that allow for serial dependence.",
            f"in_set marks the {100 * (1 - settings.alpha):g}% model confidence set ({settings.reps:,} "
            f"resamples, seed {settings.seed}). Adjusted p-values are Holm's, within each group and score.",
        ]

    @property
    def sections(self) -> list[Section]:
        """The two tables for reading."""
        table = self.table
        hidden = [name for name in _LEFT_OUT if not pc.sum(table[name]).as_py()]
        if table["own_cases"].equals(table["cases"]):
            hidden += ["own_mean", "own_cases", "relative_skill", "scaled_skill"]
        titled = [
            ("Models, on the cases that they all share", table.drop_columns(hidden)),
            ("Pairs, on the cases that both share (a negative difference favours model_a)", self.pairs),
        ]
        labels = (*self.by, *_NAMES)
        return [Section(title, _without_empty(table, labels), labels) for title, table in titled]

    def __repr__(self) -> str:
        parts = (f"{title}\n{display.as_text(table, labels)}" for title, table, labels in self.sections)
        return "\n\n".join([*parts, "\n".join(map(display.printable, self.notes))])

    def _repr_html_(self) -> str:
        (models, pairs) = self.sections
        return (
            f"<h4>{models.title}</h4>{display.as_html(models.table, models.labels)}"
            f"<h4>{pairs.title}</h4>{display.as_html(pairs.table, pairs.labels, self.notes)}"
        )


def _without_empty(table: Any, labels: Sequence[str]) -> pa.Table:
    return table.select([n for n in table.column_names if n in labels or table[n].null_count < len(table)])
