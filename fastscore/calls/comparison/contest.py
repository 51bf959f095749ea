"""The comparison on one score within each of some groups: from their cells to the result's columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscore.calls.comparison.case_means import CaseMeans
from fastscore.calls.comparison.fields import Field, Shared
from fastscore.scoring.pooled import Pooled
from fastscore.stats.comparison.confidence_set import SetSettings, confidence_sets
from fastscore.stats.comparison.differences import compare_means
from fastscore.stats.comparison.means import INDEPENDENT, Variance, score_intervals
from fastscore.stats.comparison.multiplicity import holm
from fastscore.stats.comparison.panels import per_time
from fastscore.stats.comparison.skill import ratio_intervals
from fastscore.stats.inputs import Floats

Columns = dict[str, NDArray[Any]]

_VALUES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Settings:
    """The options of `compare` that its tests use. There is no `kernel` where there is no test."""

    weighting: str
    kernel: str | None
    lags: int | None
    level: float
    alpha: float
    block: int | None
    reps: int
    seed: int


class Contest:
    """A field's entrants on one score. Its figures are models, or pairs, by groups.

    A pooled score, such as `rmse`, is tested by its numerator. Its root or ratio is taken last.
    """

    def __init__(self, cells: CaseMeans, field: Field, score: str, settings: Settings) -> None:
        self._field, self._settings = field, settings
        self._pooled = cells.pooled.get(score, Pooled(score))
        terms = [cells.means[score], *([cells.denominators[score]] if score in cells.denominators else [])]
        self._terms = [field.totals(means) for means in terms]
        self._variance = Variance(field.horizon, settings.kernel or INDEPENDENT, settings.lags)
        self.totals = self._terms[0]
        self.pairs = np.triu_indices(len(field.entrants), 1)

    def _series(self, models: Any, shared: Shared, weighting: str | None = None) -> list[Floats]:
        """Each term at each time."""
        weighting = weighting or self._settings.weighting
        totals = (self._field.by_time(term[models], shared.cells) for term in self._terms)
        return [per_time(own, shared.weights, weighting) for own in totals]

    def _shaped(self, columns: Columns) -> Columns:
        return {name: values.reshape(-1, len(self._field.groups)) for name, values in columns.items()}

    def by_time(self, shared: Shared) -> Floats:
        return self._pooled.value(*self._series(slice(None), shared, "time"))

    def means(self, shared: Shared) -> Columns:
        """On the cases that all share."""
        means = map(_mean, self._series(slice(None), shared))
        return self._shaped(shared.counts | {"mean": self._pooled.value(*means)})

    def intervals(self, shared: Shared, signed: NDArray[np.bool_]) -> Columns:
        """Of the `means`. They stop at 0 in the groups whose scores are not `signed`."""
        losses, *denominators = self._series(slice(None), shared)
        denominator = [_mean(each) for each in denominators]
        if denominators:  # the part of the numerator's variation that the ratio keeps, to first order
            with np.errstate(invalid="ignore", divide="ignore"):
                losses = losses - _mean(losses)[:, None] * (denominators[0] / denominator[0][:, None] - 1)
        # Scores persist for far longer than their differences do, so no kernel of the pairs' would do.
        in_time = self._variance.kernel != INDEPENDENT
        variance = Variance(self._field.horizon) if in_time else self._variance
        means, lower, upper = score_intervals(losses, variance, self._settings.level)
        lower = np.where(np.resize(signed, len(lower)), lower, np.maximum(lower, 0.0))
        bounds = {
            "lower": self._pooled.value(lower, *denominator),
            "upper": self._pooled.value(upper, *denominator),
        }
        return self._shaped(bounds | {"note": np.where(shared.counts["cases"] > 0, means.notes, "")})

    def confidence_sets(self, shared: Shared) -> Columns:
        shape = len(self._field.entrants), len(self._field.groups)
        pvalues, in_set = np.full((2, *shape), np.nan)
        notes = np.full(shape, "" if shape[0] > 1 else "no rival", object)
        losses = self._series(slice(None), shared)[0].reshape(*shape, -1)
        settings, groups = self._settings, np.flatnonzero(shared.counts["times"][: shape[1]] * (shape[0] > 1))
        block = 1 if self._variance.kernel == INDEPENDENT else settings.block
        options = SetSettings(settings.alpha, self._field.horizon, block, settings.reps, settings.seed)
        sets = confidence_sets([losses[:, group].T for group in groups], tuple(range(shape[0])), options)
        for group, found in zip(groups, sets, strict=True):
            if isinstance(found, str):
                notes[:, group] = found
            else:
                pvalues[:, group], in_set[:, group] = found.pvalues, found.pvalues > found.alpha
        return {"set_pvalue": pvalues, "in_set": in_set, "note": notes}

    def pair_columns(self) -> Columns:
        """For `pairs`, each on the cases that it shares. `wins` is the first model's share of times."""
        a, b = self.pairs
        at_once = max(
            1, _VALUES_AT_ONCE // max(self.totals.shape[1], len(self._field.groups) * self._field.length)
        )
        parts = [
            self._pairs(a[n : n + at_once], b[n : n + at_once]) for n in range(0, max(len(a), 1), at_once)
        ]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return columns | ({"adjusted_pvalue": holm(columns["pvalue"].T).T} if "pvalue" in columns else {})

    def _pairs(self, a: NDArray[np.intp], b: NDArray[np.intp]) -> Columns:
        shared = self._field.shared(self._field.scored[a] & self._field.scored[b])
        columns: Columns = shared.counts
        terms_a, terms_b = self._series(a, shared), self._series(b, shared)
        means_a, means_b = [*map(_mean, terms_a)], [*map(_mean, terms_b)]
        own, rival = (self._field.by_time(self.totals[models], shared.cells) for models in (a, b))
        wins = (
            np.count_nonzero(own < rival, axis=1)
            + np.count_nonzero((own == rival) & (shared.weights > 0), axis=1) / 2
        )
        with np.errstate(invalid="ignore"):
            columns["wins"] = wins / columns["times"]
            columns["difference"] = self._pooled.value(*means_a) - self._pooled.value(*means_b)
        notes: Any = ""
        if self._settings.kernel:
            test, slope = (
                compare_means(terms_a[0], terms_b[0], self._variance),
                self._pooled.slope(means_a[0], *means_b),
            )
            lower, upper = test.intervals(self._settings.level)
            with np.errstate(invalid="ignore"):
                # Taken from the differences, it keeps the digits that the two means have in common.
                precise = np.isfinite(slope) & np.isfinite(test.means.mean)
                columns["difference"] = np.where(precise, slope * test.means.mean, columns["difference"])
                columns |= {"lower": slope * lower, "upper": slope * upper}
            columns |= {"statistic": test.statistic, "pvalue": test.pvalues()}
            notes = test.means.notes
        return self._shaped(
            columns | {"note": np.where(columns["cases"] > 0, notes, "no shared case").astype(object)}
        )

    def skills(self, baseline: int, pvalues: Floats | None) -> Columns:
        """Against the entrant `baseline`, given the p-value of each entrant's test against it."""
        models, weighting = np.arange(len(self._field.entrants)), self._settings.weighting
        shared = self._field.shared(self._field.scored & self._field.scored[baseline])
        own, rival = (
            per_time(self._field.by_time(self.totals[each], shared.cells), shared.weights, "time")
            * (shared.weights if weighting == "case" else 1.0)
            for each in (models, [baseline])
        )
        rival_mean = _mean(rival)
        ratios = {"skill": np.where(rival_mean < np.inf, self._pooled.value(_mean(own), rival_mean), np.nan)}
        if pvalues is not None:
            least, most = ratio_intervals(own, rival, self._variance, self._settings.level)
            # The interval never claims a difference that the pair's test does not.
            unsure = np.where(pvalues.ravel() >= 1 - self._settings.level, 1.0, np.nan)
            ratios["skill_lower"] = self._pooled.value(np.where(most < unsure, 1.0, most))
            ratios["skill_upper"] = self._pooled.value(np.where(least > unsure, 1.0, least))
        return self._shaped({name: 1 - ratio for name, ratio in ratios.items()})


def _mean(series: Floats) -> Floats:
    present = ~np.isnan(series)
    with np.errstate(invalid="ignore"):  # no time at all, or infinite losses of both signs
        return np.where(present, series, 0.0).sum(axis=1) / present.sum(axis=1)
