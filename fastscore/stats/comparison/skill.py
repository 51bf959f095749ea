"""Ratios of mean losses: their intervals, and a ranking of models that did not forecast the same cases."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.stats.comparison.losses import named_columns
from fastscore.stats.comparison.means import Variance, estimate_means
from fastscore.stats.inputs import Floats, refuse

_WILD = 10


def relative_skill(losses: ArrayLike | Mapping[str, ArrayLike]) -> Floats:
    """For each column, the geometric mean over all columns of its ratio of mean losses on shared rows.

    `losses` has one row per case and NaN where a model gave no forecast. Below 1 is better than the field.
    A rival with no shared case, or whose mean there is zero or infinite, gives no ratio. A model that
    is left with no ratio gets NaN.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> fs.stats.relative_skill([[1, 4], [1, 4], [np.nan, 9]]).round(2)
        array([0.5, 2. ])
    """
    _, matrix = named_columns(losses)
    refuse("losses", matrix, matrix < 0, "not be negative, since relative skill takes their ratios")
    return skill_of(matrix)


def skill_of(losses: Floats, wild: NDArray[np.bool_] | None = None) -> Floats:
    """`relative_skill` of checked losses. A `wild` one counts against its own model, but not for a rival."""
    present = ~np.isnan(losses)
    tame = present if wild is None else present & ~wild

    def totals(losses: Floats, rival_has: NDArray[np.bool_]) -> Floats:
        """[i, j]: model i's, where j has a case too."""
        weights, finite = rival_has.astype(np.float64), np.isfinite(losses)
        sums = np.where(finite, losses, 0.0).T @ weights
        return np.where((losses == np.inf).T @ weights > 0, np.inf, sums)

    own = totals(losses, tame)
    rivals = (own if wild is None else totals(np.where(tame, losses, 0.0), present)).T
    usable = ~np.eye(len(own), dtype=bool) & (rivals > 0) & (rivals < np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratios = np.where(usable, np.log(own / rivals), 0.0)
        skill = np.exp(log_ratios.sum(axis=1) / (1 + usable.sum(axis=1)))
    return np.where(usable.any(axis=1), skill, np.nan)


def wild_losses(losses: Floats, bounds: NDArray[np.intp]) -> Floats:
    """For the losses that would decide a ratio of means alone, how many times the usual one they are; else 0.

    The usual loss of a row is its lower median. A wild one is ten times that, and exceeds it by more than the
    usual losses of all the model's rows together. `bounds` divides the rows into groups.
    """
    present = ~np.isnan(losses)
    middle = (present.sum(axis=1, keepdims=True) - 1) // 2
    usual = np.take_along_axis(np.sort(losses, axis=1), np.maximum(middle, 0), axis=1)
    counted = np.where(present & np.isfinite(usual), usual, 0.0)
    whole = np.add.reduceat(counted, bounds[:-1]).repeat(np.diff(bounds), axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        is_wild = (losses > _WILD * usual) & (losses - usual > whole) & (losses < np.inf) & (whole > 0)
        return np.where(is_wild, losses / usual, 0.0)


def ratio_intervals(a: Floats, b: Floats, variance: Variance, level: float) -> tuple[Floats, Floats]:
    """For each row, an interval for the ratio of the means of two non-negative series with the same gaps.

    It is the jackknife's for the log of the ratio, with the long-run variance of a mean. Where a few values
    make up most of that variance, it has only as many degrees of freedom as they are worth.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        total_a, total_b = np.nansum(a, axis=1, keepdims=True), np.nansum(b, axis=1, keepdims=True)
        others = np.count_nonzero(~np.isnan(a), axis=1, keepdims=True) - 1
        influence = others * (np.log1p(-b / total_b) - np.log1p(-a / total_a))
        # An influence that is undefined is no gap: it leaves the ratio without an interval.
        means = estimate_means(np.where(np.isnan(influence) & ~np.isnan(a), np.inf, influence), variance)
        squares = (influence - means.mean[:, None]) ** 2
        worth = 3 * np.nansum(squares, axis=1) ** 2 / np.nansum(squares**2, axis=1) - 2
        margin = means._replace(df=np.fmin(means.df, np.rint(worth))).margin(level)
        ratio = (total_a / total_b)[:, 0]
    with np.errstate(over="ignore", invalid="ignore"):
        return ratio * np.exp(-margin), ratio * np.exp(margin)
