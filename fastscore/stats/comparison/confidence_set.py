"""The model confidence set of Hansen, Lunde and Nason (2011)."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr

from fastscore.stats.comparison.bootstrap import (
    BOOTSTRAPS,
    resampled_errors,
    shared_persistence,
    variance_quality,
)
from fastscore.stats.comparison.losses import IDENTICAL, ROUNDING, degeneracy, named_columns, unit_of
from fastscore.stats.comparison.means import count_times
from fastscore.stats.inputs import (
    Floats,
    check_choice,
    fraction,
    present_rows,
    refuse,
    settle_seed,
    whole_number,
)
from fastscore.stats.results import Record, Untestable

Rescale = Callable[[float], float]


class ConfidenceSet(Record):
    """`included` are the `models` whose p-value exceeds `alpha`. `elimination_order` ends with the best.

    Models go by their names where the losses have any, and otherwise by column number.
    """

    included: tuple[Hashable, ...]
    models: tuple[Hashable, ...]
    pvalues: Floats
    elimination_order: tuple[Hashable, ...]
    alpha: float
    n: int
    horizon: int
    block: int
    corrected: bool
    reps: int
    seed: int
    note: str = ""


def model_confidence_set(
    losses: ArrayLike | Mapping[str, ArrayLike],
    *,
    alpha: float = 0.10,
    horizon: int = 1,
    statistic: str = "range",
    bootstrap: str = "stationary",
    block: int | None = None,
    corrected: bool | None = None,
    reps: int = 5000,
    seed: int | None = None,
) -> ConfidenceSet:
    """The models that cannot be told from the best: a set that holds the best with probability 1 - `alpha`.

    `losses` has one row per time and one column per model, or is a dict or data frame of named series. A
    time that any model lacks is a gap for all. `statistic` is "range" or "max", and `bootstrap` is
    "stationary" or "circular", with a mean `block` length that defaults to max(horizon, sqrt(n)).

    As published, the procedure takes the bootstrap's variances as known, and so drops good models too
    often. `corrected` allows for their bias and noise under the losses' persistence. It is on unless `block`
    is given.

    Models with identical losses share a p-value. One with an infinite loss is left out and has none.
    """
    check_choice("statistic", statistic, _ELIMINATIONS)
    check_choice("bootstrap", bootstrap, BOOTSTRAPS)
    alpha, horizon = fraction("alpha", alpha), whole_number("horizon", horizon)
    reps, seed = whole_number("reps", reps, at_least=2), settle_seed(seed)
    models, matrix = named_columns(losses)
    refuse("losses", matrix, matrix == -np.inf, "not be minus infinity")
    if len(models) < 2:
        raise ValueError(f"losses must have a column for each of two or more models, not {len(models)}")
    matrix = np.where(present_rows(matrix)[:, None], matrix, np.nan)
    n = count_times(matrix, horizon)
    corrected = block is None if corrected is None else corrected
    block = max(horizon, math.isqrt(n)) if block is None else whole_number("block", block)
    if 3 * block > n:
        raise Untestable(f"too few rows: {n} times do not hold three blocks of {block}")

    infinite = np.isinf(matrix).any(axis=0)
    if infinite.all():
        raise Untestable("every model has an infinite loss")
    matrix = matrix / unit_of(matrix)
    twins = _identical_columns(matrix, np.flatnonzero(~infinite).tolist())
    distinct = matrix[:, [columns[0] for columns in twins]]
    # Only differences matter, and the common part would cost digits. So would a model with a huge loss.
    distinct -= distinct[:, [np.nanmax(np.abs(distinct), axis=0).argmin()]]
    errors = resampled_errors(distinct, bootstrap=bootstrap, block=block, reps=reps, seed=seed)
    persistence = shared_persistence(distinct, horizon) if block > 1 else 0.0  # blocks of 1 say there is none
    quality = variance_quality(n, bootstrap=bootstrap, block=block, horizon=horizon, persistence=persistence)
    rescale = partial(_normal_equivalent, *quality) if corrected else float
    order, distinct_pvalues = eliminate(np.nanmean(distinct, axis=0), errors, statistic, rescale)

    pvalues = np.full(len(models), np.nan)
    for columns, pvalue in zip(twins, distinct_pvalues, strict=True):
        pvalues[columns] = pvalue
    left_out = [models[column] for column in np.flatnonzero(infinite)]
    return ConfidenceSet(
        included=tuple(model for model, pvalue in zip(models, pvalues, strict=True) if pvalue > alpha),
        models=models,
        pvalues=pvalues,
        elimination_order=(*left_out, *(models[column] for place in order for column in twins[place])),
        alpha=alpha,
        n=n,
        horizon=horizon,
        block=block,
        corrected=corrected,
        reps=reps,
        seed=seed,
        note=f"left out for an infinite loss: {', '.join(map(str, left_out))}" if left_out else "",
    )


def eliminate(
    means: Floats, errors: Floats, statistic: str, rescale: Rescale = float
) -> tuple[list[int], Floats]:
    """The models from worst to best, and each one's p-value, given the resamples' errors in their means."""
    order, step_pvalues = _ELIMINATIONS[statistic](means, np.ascontiguousarray(errors.T), rescale)
    pvalues = np.empty(len(means))
    pvalues[order] = np.maximum.accumulate([*step_pvalues, 1.0])
    return order, pvalues


def _by_range(means: Floats, errors: Floats, rescale: Rescale) -> tuple[list[int], list[float]]:
    spreads = np.array([_spread(errors - own) for own in errors])
    excess = (means[:, None] - means) / spreads
    survivors, order, observed = list(range(len(means))), [], []
    while len(survivors) > 1:
        worst = excess[np.ix_(survivors, survivors)].max(axis=1)
        observed.append(rescale(worst.max()))
        order.append(survivors.pop(worst.argmax()))
    order += survivors

    # The order does not depend on any one resample. So going from the best model back to the worst, each
    # step only adds one model's pairs to the resamples' maxima: quadratic in the models, not cubic.
    largest, pvalues = np.zeros(errors.shape[1]), []
    for step in reversed(range(len(observed))):
        model, better = order[step], order[step + 1 :]
        pairs = np.abs(errors[better] - errors[model]) / spreads[model, better, None]
        largest = np.maximum(largest, pairs.max(axis=0))
        pvalues.append(float(np.mean(largest > observed[step])))
    return order, pvalues[::-1]


def _by_max(means: Floats, errors: Floats, rescale: Rescale) -> tuple[list[int], list[float]]:
    survivors, order, pvalues = list(range(len(means))), [], []
    while len(survivors) > 1:
        relative = errors[survivors] - errors[survivors].mean(axis=0)
        spreads = _spread(relative)
        excess = (means[survivors] - means[survivors].mean()) / spreads
        pvalues.append(float(np.mean((relative / spreads[:, None]).max(axis=0) > rescale(excess.max()))))
        order.append(survivors.pop(excess.argmax()))
    return order + survivors, pvalues


_ELIMINATIONS = {"range": _by_range, "max": _by_max}


def _normal_equivalent(retained: float, df: float, statistic: float) -> float:
    """The normal deviate with the tail of a t statistic whose variance is `retained` times the true one."""
    return -ndtri(stdtr(df, -statistic * math.sqrt(retained)))


def _spread(errors: Floats) -> Floats:
    """The root mean square of each row, kept above zero: a constant difference is then simply decisive."""
    return np.maximum(np.sqrt(np.einsum("ij,ij->i", errors, errors) / errors.shape[1]), 1e-150)


def _identical_columns(matrix: Floats, columns: list[int]) -> list[list[int]]:
    """The `columns`, in groups that hold the same losses. Their difference would give 0 / 0."""
    groups: list[list[int]] = []
    sample = matrix[np.flatnonzero(~np.isnan(matrix[:, 0]))[:: max(1, len(matrix) // 16)]]
    for column in columns:
        is_close = np.isclose(sample, sample[:, [column]], rtol=2 * ROUNDING, atol=0)
        candidates = np.asarray(is_close.all(axis=0))
        for group in groups:
            if candidates[group[0]] and degeneracy(matrix[:, group[0]], matrix[:, column]) == IDENTICAL:
                group.append(column)
                break
        else:
            groups.append([column])
    return groups
