"""The model confidence set of Hansen, Lunde and Nason (2011)."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr

from fastscore.stats.comparison.bootstrap import (
    BOOTSTRAPS,
    resampled_errors,
    shared_persistence,
    variance_quality,
)
from fastscore.stats.comparison.eliminations import ELIMINATIONS, eliminate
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


class SetSettings(NamedTuple):
    """The checked options of `model_confidence_set`."""

    alpha: float
    horizon: int
    block: int | None
    reps: int
    seed: int
    statistic: str = "range"
    bootstrap: str = "stationary"
    corrected: bool = True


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

    The procedure is that of Hansen, Lunde and Nason (2011).

    Args:
        horizon: how many time steps ahead the forecasts look.
        reps, seed: the number of bootstrap samples, and what makes them repeatable.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> a, b, c = np.random.default_rng(0).exponential(size=(3, 200))
        >>> fs.stats.model_confidence_set({"a": a, "b": b, "c": c + 1}, reps=500, seed=1).included
        ('a', 'b')
    """
    check_choice("statistic", statistic, ELIMINATIONS)
    check_choice("bootstrap", bootstrap, BOOTSTRAPS)
    alpha, horizon = fraction("alpha", alpha), whole_number("horizon", horizon)
    reps, seed = whole_number("reps", reps, at_least=2), settle_seed(seed)
    models, matrix = named_columns(losses)
    refuse("losses", matrix, matrix == -np.inf, "not be minus infinity")
    if len(models) < 2:
        raise ValueError(f"losses must have a column for each of two or more models, not {len(models)}")
    corrected = block is None if corrected is None else corrected
    block = None if block is None else whole_number("block", block)
    settings = SetSettings(alpha, horizon, block, reps, seed, statistic, bootstrap, corrected)
    (found,) = confidence_sets([matrix], models, settings)
    if isinstance(found, str):
        raise Untestable(found)
    return found


class _Entry(NamedTuple):
    """Losses that are ready to resample: a column of `distinct` for each list of identical `twins`."""

    n: int
    block: int
    twins: list[list[int]]
    distinct: Floats


def confidence_sets(
    matrices: Sequence[Floats], models: tuple[Hashable, ...], settings: SetSettings
) -> list[ConfidenceSet | str]:
    """The set for each of some matrices of one shape, or why there is none. They share their resamples."""
    found: dict[int, ConfidenceSet | str] = {}
    by_block: dict[int, dict[int, _Entry]] = defaultdict(dict)
    for number, matrix in enumerate(matrices):
        try:
            entry = _entry(matrix, settings)
            by_block[entry.block][number] = entry
        except Untestable as reason:
            found[number] = str(reason)
    for block, entries in by_block.items():
        series = [entry.distinct for entry in entries.values()]
        errors = resampled_errors(
            series, bootstrap=settings.bootstrap, block=block, reps=settings.reps, seed=settings.seed
        )
        for (number, entry), own in zip(entries.items(), errors, strict=True):
            found[number] = _confidence_set(entry, own, models, settings)
    return [found[number] for number in range(len(matrices))]


def _entry(matrix: Floats, settings: SetSettings) -> _Entry:
    present = present_rows(matrix)
    matrix = np.where(present[:, None], matrix, np.nan)
    n = count_times(matrix[:, 0], settings.horizon)
    block = settings.block or max(settings.horizon, math.isqrt(n))
    if 3 * block > n:
        raise Untestable(f"too few rows: {n} times do not hold three blocks of {block}")
    infinite = np.isinf(matrix).any(axis=0)
    if infinite.all():
        raise Untestable("every model has an infinite loss")
    matrix = matrix / unit_of(matrix)
    twins = _identical_columns(matrix, np.flatnonzero(~infinite).tolist())
    distinct = matrix[:, [columns[0] for columns in twins]]
    # Only differences matter, and the common part would cost digits. So would a model with a huge loss.
    distinct -= distinct[:, [np.abs(distinct[present]).max(axis=0).argmin()]]
    return _Entry(n, block, twins, distinct)


def _confidence_set(
    entry: _Entry, errors: Floats, models: tuple[Hashable, ...], settings: SetSettings
) -> ConfidenceSet:
    n, block, twins, distinct = entry
    horizon = settings.horizon
    persistence = shared_persistence(distinct, horizon) if block > 1 else 0.0  # blocks of 1 say there is none
    quality = variance_quality(
        n, bootstrap=settings.bootstrap, block=block, horizon=horizon, persistence=persistence
    )
    rescale = partial(_normal_equivalent, *quality) if settings.corrected else float
    order, distinct_pvalues = eliminate(np.nansum(distinct, axis=0) / n, errors, settings.statistic, rescale)

    pvalues = np.full(len(models), np.nan)
    for columns, pvalue in zip(twins, distinct_pvalues, strict=True):
        pvalues[columns] = pvalue
    left_out = [models[column] for column in np.flatnonzero(np.isnan(pvalues))]
    return ConfidenceSet(
        included=tuple(
            model for model, pvalue in zip(models, pvalues, strict=True) if pvalue > settings.alpha
        ),
        models=models,
        pvalues=pvalues,
        elimination_order=(*left_out, *(models[column] for place in order for column in twins[place])),
        alpha=settings.alpha,
        n=n,
        horizon=horizon,
        block=block,
        corrected=settings.corrected,
        reps=settings.reps,
        seed=settings.seed,
        note=f"left out for an infinite loss: {', '.join(map(str, left_out))}" if left_out else "",
    )


def _normal_equivalent(retained: float, df: float, statistic: float) -> float:
    """The normal deviate with the tail of a t statistic whose variance is `retained` times the true one."""
    return -ndtri(stdtr(df, -statistic * math.sqrt(retained)))


def _identical_columns(matrix: Floats, columns: list[int]) -> list[list[int]]:
    """The `columns`, in groups that hold the same losses. Their difference would give 0 / 0."""
    groups: list[list[int]] = []
    sample = matrix[np.flatnonzero(~np.isnan(matrix[:, 0]))[:: max(1, len(matrix) // 16)]]
    for column in columns:
        own = sample[:, column, None]
        is_close = np.abs(sample - own) <= 2 * ROUNDING * np.abs(own)
        candidates = np.asarray(is_close.all(axis=0))
        for group in groups:
            if candidates[group[0]] and degeneracy(matrix[:, group[0]], matrix[:, column]) == IDENTICAL:
                group.append(column)
                break
        else:
            groups.append([column])
    return groups
