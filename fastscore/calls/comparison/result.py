"""The result of `compare`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.calls.comparison.case_means import CaseMeans, numbered
from fastscore.calls.comparison.contest import Columns, Contest, Settings
from fastscore.calls.comparison.fields import fields_of
from fastscore.calls.comparison.model_scorer import ABSENT, OFF_GRID, is_scored
from fastscore.calls.comparison.standings import FEW_SHARED, NONE_SHARED, Wild, standings_of
from fastscore.calls.comparison.wild_cases import wild_notes
from fastscore.calls.timeline import Horizon, horizon_notes, split_series
from fastscore.columns.status import INVALID, MISSING, SCORED
from fastscore.scoring.pooled import Pooled
from fastscore.stats.comparison.means import INDEPENDENT
from fastscore.summaries import display

_COUNT, _NUMBER = pa.int64(), pa.float64()
_LEFT_OUT = {"n_missing": MISSING, "n_invalid": INVALID, "n_off_grid": OFF_GRID}
_SKILLS = ("skill", "skill_lower", "skill_upper", "relative_skill", "scaled_skill")
_MODEL_COLUMNS = {
    **dict.fromkeys(("cases", "times"), _COUNT),
    **dict.fromkeys(("mean", "lower", "upper", *_SKILLS, "win_rate", "set_pvalue"), _NUMBER),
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


def check_columns(by: Sequence[str], order: Sequence[str], scores: Sequence[str]) -> None:
    """Refuse names that would collide in one of the tables."""
    for names in (
        [*by, *{*_NAMES, *_MODEL_COLUMNS, *_PAIR_COLUMNS}],
        [*by, *order, "model", "cases", *scores],
    ):
        ((name, uses),) = Counter(names).most_common(1)
        if uses > 1:
            raise ValueError(f"the comparison would have two columns named {name!r}: rename one of them")


class Kinds(NamedTuple):
    """The scores that rank; and those that can be negative, as log `densities` or whatever the forecast."""

    losses: Sequence[str]
    densities: Collection[str]
    signed: Collection[str]


class Section(NamedTuple):
    """A table as it is printed: without the columns that would say nothing."""

    title: str
    table: pa.Table
    labels: tuple[str, ...]


class Comparison:
    """`table` has a row for each group, score and model, the best first; `pairs` has one for each two models.

    Of the `scores`, only the `losses` rank. `time` is the column of times or units, if there is one. What the
    data leaves undefined is null, and the row's `note` or the `notes` say why.
    """

    def __init__(
        self,
        cells: CaseMeans,
        horizon: Horizon | None,
        first_horizon: int,
        baseline: int | None,
        settings: Settings,
        kinds: Kinds,
        notes: Sequence[str],
    ) -> None:
        self.by, self.time, self.horizon = cells.roles.by, next(iter(cells.roles.order), None), horizon
        self.scores, self.losses, self.settings = tuple(cells.means), tuple(kinds.losses), settings
        self.baseline = None if baseline is None else cells.models[baseline].as_py()
        names = cells.keys.schema.names
        self._cells, (self._slots, slot) = cells, numbered(cells.keys, names)
        self._keys, group = numbered(cells.keys, self.by)
        self._starts = np.flatnonzero(np.diff(group, prepend=-1))

        scored = np.bincount(slot, is_scored(cells.states).any(axis=1)) > 0
        self._series = split_series(self._slots, scored, self.by, names[-1], horizon, first_horizon)
        steps = np.zeros(len(self._slots), np.intp)
        for series in self._series:
            steps[series.rows] = series.steps
        self._fields = list(fields_of(cells, self._starts, steps[slot], self._series))

        signed = {score: self._is_signed(score, kinds) for score in self.losses}
        models, pairs = {score: self._own_figures(score) for score in self.scores}, []
        wild: list[Wild] = []
        for field in self._fields:
            for score in self.scores:
                if score in self.losses:
                    found = standings_of(cells, field, score, settings, baseline, signed[score][field.groups])
                    figures, wild = found.models, [*wild, *found.wild]
                    pairs.append(
                        found.pairs | {"group": field.groups, "score": np.array(self.scores.index(score))}
                    )
                else:
                    figures = Contest(cells, field, score, settings).means(field.shared_by_all())
                    figures["note"] = np.where(figures["cases"] > 0, "", NONE_SHARED)
                for name, values in figures.items():
                    models[score][name][np.ix_(field.entrants, field.groups)] = values
        for score in {*self.scores} - {*self.losses} if self.losses else ():
            models[score]["rank"] = models[self.losses[0]]["rank"]
        self.table = self._table(list(models.values()), ["model"], _MODEL_COLUMNS)
        self.pairs = self._table(pairs, ["model_a", "model_b"], _PAIR_COLUMNS)

        self.wild_cases = wild_notes(cells, wild)
        self._notes = [*notes, *horizon_notes(horizon, first_horizon, self._series, cells.keys.schema)]
        if baseline is not None and (ratioless := [score for score, own in signed.items() if own.any()]):
            self._notes.append(
                f"Skill, a ratio, is left out for what can be negative: {', '.join(ratioless)}."
            )

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        """Sums over each group's cells, as models x groups."""
        with np.errstate(invalid="ignore"):  # infinite losses of both signs
            return np.add.reduceat(values, self._starts).T

    def _is_signed(self, score: str, kinds: Kinds) -> Any:
        is_density = (self._cells.states == SCORED) & (score in kinds.densities)
        return self._by_group(is_density | (self._cells.means[score] < 0)).any(axis=0) | (
            score in kinds.signed
        )

    def _own_figures(self, score: str) -> Columns:
        """Every column of the table as models x groups, with the figures that do not depend on rivals."""
        cells = self._cells
        scored, cases = is_scored(cells.states), cells.cases[:, None]
        weights = scored * cells.weights[:, None]
        terms = [cells.means[score], *([cells.denominators[score]] if score in cells.denominators else [])]
        with np.errstate(invalid="ignore"):
            means = [
                self._by_group(np.where(weights > 0, t, 0.0) * weights) / self._by_group(weights)
                for t in terms
            ]
        shape = means[0].shape
        return (
            {name: np.full(shape, np.nan) for name in _MODEL_COLUMNS}
            | {name: self._by_group((cells.states == state) * cases) for name, state in _LEFT_OUT.items()}
            | {name: np.zeros(shape, np.int64) for name in ("cases", "times")}
            | {
                "group": np.arange(shape[1]),
                "score": np.array(self.scores.index(score)),
                "model": np.arange(shape[0])[:, None],
                "rank": np.full(shape, shape[0]),
                "listed": self._by_group(cells.states != ABSENT) > 0,
                "own_cases": self._by_group(scored * cases),
                "own_mean": cells.pooled.get(score, Pooled(score)).value(*means),
                "note": np.full(shape, "no scored case", object),
            }
        )

    def _table(
        self, parts: Sequence[Columns], models: Sequence[str], kinds: Mapping[str, pa.DataType]
    ) -> pa.Table:
        def flat(name: str, absent: Any = np.nan) -> np.ndarray:
            own = (np.broadcast_to(part.get(name, absent), part["rank"].shape).ravel() for part in parts)
            return np.concatenate([np.zeros(0, np.int64), *own])

        order = np.lexsort([flat(name) for name in ("rank", "score", "group")])
        order = order[flat("listed", 1)[order] > 0]

        def column(name: str, kind: pa.DataType) -> pa.Array:
            values = flat(name)[order]
            if kind == pa.string():
                return pa.array(values.astype(object), kind, mask=values.astype(object) == "")
            if name == "times" and self.time is None:
                return pa.nulls(len(order), kind)
            return pa.array(values, from_pandas=True).cast(kind)

        return pa.table(
            {
                **{name: self._keys[name].take(column("group", _COUNT)) for name in self.by},
                "score": pa.array(self.scores).take(column("score", _COUNT)),
                **{name: self._cells.models.take(column(name, _COUNT)) for name in models},
                **{name: column(name, kind) for name, kind in kinds.items()},
            }
        )

    @cached_property
    def by_time(self) -> pa.Table:
        """A row for each group, model and time or unit, with the mean scores on the cases that all share."""
        parts = []
        for field in self._fields:
            shared, slots = field.shared_by_all(), np.zeros((len(field.groups), field.length), np.intp)
            for row, group in enumerate(field.groups):
                slots[row, self._series[group].steps] = self._series[group].rows
            series, step = np.nonzero(shared.weights)
            model, place = np.divmod(series, len(field.groups))
            means = (
                Contest(self._cells, field, score, self.settings).by_time(shared) for score in self.scores
            )
            labels = [field.groups[place], field.entrants[model], slots[place, step]]
            parts.append([*labels, *(values[series, step] for values in (shared.cases, *means))])
        group, *columns = map(np.concatenate, zip(*parts, strict=True))
        model, slot, cases, *scores = (values[np.argsort(group, kind="stable")] for values in columns)
        keys = self._slots.take(slot)
        return pa.table(
            {
                **{name: keys[name] for name in self.by},
                "model": self._cells.models.take(model),
                **{name: keys[name] for name in self._cells.roles.order},
                "cases": cases,
                **dict(zip(self.scores, scores, strict=True)),
            }
        )

    @property
    def notes(self) -> list[str]:
        """What a reader of the tables should also know."""
        settings, notes = self.settings, [*self._notes, *self.wild_cases]
        if any(pc.any(pc.starts_with(self.table["note"], why)).as_py() for why in (NONE_SHARED, FEW_SHARED)):
            notes.append(
                "Where all models share few cases or none, their order is that of relative_skill, or of "
                "win_rate for a score that can be negative."
            )
        if others := [score for score in self.scores if score not in self.losses]:
            notes.append(f"No loss, and so neither ranked nor tested: {', '.join(others)}.")
        if settings.kernel is None:
            untested = "Nothing is tested: that takes time= and horizon=, or unit=."
            return [*notes, f"Lower scores are better. Means and win rates are over cases. {untested}"]
        by_unit = settings.kernel == INDEPENDENT
        each = "unit" if by_unit and settings.weighting == "time" else settings.weighting
        basis = (
            f"take each {self.time} as independent, and times counts those"
            if by_unit
            else "allow for serial dependence"
        )
        return [
            *notes,
            f"Lower scores are better. Means give each {each} the same weight; lower and upper "
            f"bound {100 * settings.level:g}% intervals that {basis}.",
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
