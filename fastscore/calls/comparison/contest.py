"""The comparison within one group: from its cells to the rows of the result's tables."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.calls.comparison.case_means import CaseMeans
from fastscore.calls.comparison.model_scorer import ABSENT, OFF_GRID, is_scored
from fastscore.calls.timeline import Series
from fastscore.columns.status import INVALID, MISSING
from fastscore.scoring.pooled import Pooled
from fastscore.stats import Untestable, model_confidence_set, relative_skill
from fastscore.stats.comparison.differences import compare_means
from fastscore.stats.comparison.losses import INFINITE
from fastscore.stats.comparison.means import estimate_mean
from fastscore.stats.comparison.multiplicity import holm
from fastscore.stats.comparison.panels import per_time
from fastscore.stats.inputs import Floats, sums_by

Row = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """The options of `compare` that its tests use."""

    weighting: str
    kernel: str
    lags: int | None
    level: float
    alpha: float
    block: int | None
    reps: int
    seed: int


class Shared(NamedTuple):
    """The cases that some models share: their cells, and their number at each of the group's times."""

    cells: NDArray[np.intp]
    places: NDArray[np.intp]  # of those cells' times among the group's
    cases: NDArray[np.int64]

    def counts(self) -> Row:
        return {"cases": int(self.cases.sum()), "times": np.count_nonzero(self.cases)}


class Contest:
    """One group's models on one score. Models go by their number among all models.

    A pooled score, such as `rmse`, is tested by its numerator. Its root or ratio is taken last.
    """

    def __init__(
        self,
        cells: CaseMeans,
        own: slice,
        places: NDArray[np.intp],
        series: Series,
        score: str,
        settings: Settings,
    ) -> None:
        self._cases, self._states, self._means = cells.cases[own], cells.states[own], cells.means[score][own]
        self._pooled = cells.pooled.get(score, Pooled(score))
        self._denominators = cells.denominators[score][own] if score in cells.denominators else None
        self._places, self._series, self._settings = places, series, settings
        self._horizon = series.horizon or 1
        self._scored = is_scored(self._states)
        self._listed = np.flatnonzero((self._states != ABSENT).any(axis=0)).tolist()
        self.entrants = np.flatnonzero(self._scored.any(axis=0)).tolist()

    def shared(self, models: Sequence[int]) -> Shared:
        cells = np.flatnonzero(self._scored[:, models].all(axis=1) & bool(models))
        places = self._places[cells]
        cases = np.bincount(places, self._cases[cells], len(self._series.rows)).astype(np.int64)
        return Shared(cells, places, cases)

    def _per_time(self, means: Floats, shared: Shared, weighting: str) -> Floats:
        totals = means[shared.cells] * self._cases[shared.cells]
        return per_time(sums_by(shared.places, totals, len(shared.cases)), shared.cases, weighting)

    def _terms(self, model: int) -> list[Floats]:
        return [means[:, model] for means in (self._means, self._denominators) if means is not None]

    def per_time(self, model: int, shared: Shared, weighting: str) -> Floats:
        return self._pooled.value(*(self._per_time(means, shared, weighting) for means in self._terms(model)))

    def _spaced_terms(self, model: int, shared: Shared) -> list[Floats]:
        weighting = self._settings.weighting
        return [self._series.spaced(self._per_time(means, shared, weighting)) for means in self._terms(model)]

    def _losses(self, model: int, shared: Shared) -> Floats:
        return self._spaced_terms(model, shared)[0]

    def model_rows(self, baseline: int | None, non_negative: bool) -> list[Row]:
        """A row for each model, the best first."""
        rows = {model: self._own_figures(model) for model in self._listed}
        shared = self.shared(self.entrants)
        for model in self.entrants:
            rows[model] |= shared.counts()
        if len(shared.cells):
            losses = {model: self._losses(model, shared) for model in self.entrants}
            for model, figures in self._confidence_set(losses).items():
                mean = self._mean(self._spaced_terms(model, shared), 0.0 if non_negative else -math.inf)
                notes = dict.fromkeys(filter(None, [mean.get("note"), figures.get("note")]))
                rows[model] |= mean | figures | {"note": "; ".join(notes)}
        else:
            for model in self.entrants:
                rows[model]["note"] = "no case is shared by all models"
        if non_negative:
            for model, figures in self._skills(baseline).items():
                notes = dict.fromkeys(filter(None, [rows[model].get("note"), figures.get("note")]))
                rows[model] |= figures | {"note": "; ".join(notes)}
        return sorted(
            rows.values(), key=lambda row: [_last_if_absent(row, n) for n in ("mean", "relative_skill")]
        )

    def _own_figures(self, model: int) -> Row:
        states, scored = self._states[:, model], self._scored[:, model]
        row: Row = {
            "model": model,
            "own_cases": self._cases[scored].sum(),
            "n_missing": self._cases[states == MISSING].sum(),
            "n_invalid": self._cases[states == INVALID].sum(),
            "n_off_grid": self._cases[states == OFF_GRID].sum(),
        }
        if not scored.any():
            return row | {"cases": 0, "times": 0, "note": "no scored case"}
        means = (_mean(term[scored], self._cases[scored]) for term in self._terms(model))
        return row | {"own_mean": self._pooled.value(*means)}

    def _mean(self, terms: list[Floats], floor: float) -> Row:
        losses, (mean, *denominator) = terms[0], _means_of(terms)
        row = {"mean": self._pooled.value(mean, *denominator)}
        if not math.isfinite(row["mean"]):
            return {**row, "note": INFINITE}
        if denominator:  # the part of the numerator's variation that the ratio keeps, to first order
            losses = losses - mean * (terms[1] / denominator[0] - 1)
        try:
            # Scores persist for far longer than their differences do, so the data picks this bandwidth.
            estimate = estimate_mean(losses, horizon=self._horizon, kernel="quadratic_spectral")
        except Untestable as reason:
            return {**row, "note": str(reason)}
        lower, upper = estimate.interval(self._settings.level)
        lower, upper = (self._pooled.value(bound, *denominator) for bound in (max(lower, floor), upper))
        return row | {"lower": lower, "upper": upper}

    def _confidence_set(self, losses: dict[int, Floats]) -> dict[int, Row]:
        if len(losses) < 2:
            return {model: {"note": "no rival"} for model in losses}
        options = {name: getattr(self._settings, name) for name in ("alpha", "block", "reps", "seed")}
        try:
            matrix = np.column_stack(list(losses.values()))
            found = model_confidence_set(matrix, horizon=self._horizon, corrected=True, **options)
        except Untestable as reason:
            return {model: {"note": str(reason)} for model in losses}
        return {
            model: {"set_pvalue": found.pvalues[column], "in_set": column in found.included}
            for column, model in enumerate(losses)
        }

    def _skills(self, baseline: int | None) -> dict[int, Row]:
        # A ratio of mean losses is a ratio of totals, so whole cells can stand in for their cases.
        totals = self._means[:, self.entrants] * self._cases[:, None]
        skills = self._pooled.value(relative_skill(totals))
        relative = dict(zip(self.entrants, np.where(np.isinf(skills), np.nan, skills), strict=True))
        rows: dict[int, Row] = {model: {"relative_skill": skill} for model, skill in relative.items()}
        for model in self.entrants if baseline in relative else ():
            assert baseline is not None
            shared = self.shared([model, baseline])
            own, rival = (np.nansum(self._losses(one, shared)) for one in (model, baseline))
            with np.errstate(divide="ignore", invalid="ignore"):
                rows[model]["skill"] = 1 - self._pooled.value(own, rival) if rival < math.inf else math.nan
                rows[model]["scaled_skill"] = relative[model] / relative[baseline]
        for model, row in rows.items():
            undefined = [name for name, skill in row.items() if not math.isfinite(skill)]
            row |= dict.fromkeys(undefined, math.nan)
            if undefined and self._scored[self._scored[:, model]].sum(axis=1).max() > 1:
                row["note"] = "a skill needs shared cases on which the mean losses are finite and above 0"
        return rows

    def pair_rows(self, ranking: Sequence[int]) -> list[Row]:
        """A row for each pair of models, the better ranked of the two first."""
        entrants = [model for model in ranking if model in self.entrants]
        rows = [self._pair(a, b) for a, b in itertools.combinations(entrants, 2)]
        adjusted = holm(np.array([row.get("pvalue", math.nan) for row in rows]))
        return [row | {"adjusted_pvalue": pvalue} for row, pvalue in zip(rows, adjusted, strict=True)]

    def _pair(self, a: int, b: int) -> Row:
        shared = self.shared([a, b])
        row = {"model_a": a, "model_b": b, **shared.counts()}
        if not len(shared.cells):
            return row | {"note": "no shared case"}
        terms_a, terms_b = self._spaced_terms(a, shared), self._spaced_terms(b, shared)
        loss_a, loss_b, means_a, means_b = terms_a[0], terms_b[0], _means_of(terms_a), _means_of(terms_b)
        slope = self._pooled.slope(means_a[0], *means_b)
        options = {name: getattr(self._settings, name) for name in ("kernel", "lags", "level")}
        try:
            test = compare_means(loss_a, loss_b, horizon=self._horizon, **options)
        except Untestable as reason:
            difference = float(self._pooled.value(*means_a)) - float(self._pooled.value(*means_b))
            return row | {"difference": difference, "note": str(reason)}
        return row | {
            "difference": slope * test.mean,
            "lower": slope * test.interval[0],
            "upper": slope * test.interval[1],
            "statistic": test.statistic,
            "pvalue": test.pvalue,
            "note": test.note,
        }


def _mean(values: Floats, weights: NDArray[np.int64] | None = None) -> float:
    with np.errstate(invalid="ignore"):  # infinite losses of both signs
        return float(np.average(values, weights=weights))


def _means_of(terms: list[Floats]) -> list[float]:
    return [_mean(term[~np.isnan(terms[0])]) for term in terms]


def _last_if_absent(row: Row, name: str) -> tuple[bool, float]:
    value = row.get(name, math.nan)
    return (True, 0.0) if math.isnan(value) else (False, value)
