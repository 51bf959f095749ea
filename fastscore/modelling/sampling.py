"""Seeded draws from any forecast."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from fastscore.families import KDE, Categorical, Ensemble, Forecast
from fastscore.families.prepared import shared_sample
from fastscore.modelling.rows import Rows, map_rows, padded
from fastscore.scoring.alignment import aligned_forecast
from fastscore.scoring.arrays import apply_method
from fastscore.scoring.feeds import as_array
from fastscore.stats.inputs import Floats, whole_number

_DRAWS_AT_ONCE = 1 << 18


def sample(forecast: Forecast, size: int, *, seed: int | np.random.Generator | None = None) -> Any:
    """`size` independent draws for each row, along a new last axis, as `Ensemble` takes its members.

    From an `Ensemble` of residuals with `loc` and `scale`, this is the residual bootstrap. With a `seed`, a
    row's draws depend only on that, on `size`, on the row's position and on its own forecast.

    Args:
        forecast: a forecast made of arrays, of any family but `Quantiles`.
        size: the number of draws for each row.
        seed: makes the draws repeatable.

    Examples:
        >>> import fastscore as fs
        >>> fs.sample(fs.Normal(loc=[0, 10], scale=1), 500, seed=1).shape
        (2, 500)
    """
    size = whole_number("size", size)
    rng, forecast = np.random.default_rng(seed), aligned_forecast(forecast)
    if isinstance(forecast, Categorical) and isinstance(forecast.categories, list | tuple):
        return _labels(forecast, size, rng)
    drawn = 0

    def draw(rows: Rows, part: Forecast) -> Floats:
        nonlocal drawn
        # Missing rows use up their numbers too. The offset keeps every level strictly inside (0, 1).
        levels = (rng.integers(2**52, size=(rows[-1] + 1 - drawn, size))[rows - drawn].T + 0.5) / 2**52
        drawn = rows[-1] + 1
        return _inverse(part, levels).T

    return map_rows(draw, [forecast], _DRAWS_AT_ONCE // size, (size,))


def _inverse(forecast: Forecast, levels: Floats) -> Floats:
    """Uniform levels as draws. A sample's quantile would sort or sum all of it for each, so pick from it."""
    if (
        isinstance(forecast, Ensemble)
        and forecast.weights is None
        and shared_sample(forecast.members) is None
    ):
        members, _ = _picked(np.sort(padded(forecast.members), axis=0), levels)
        return forecast.loc + forecast.scale * members
    if isinstance(forecast, KDE):
        centres, rest = _picked(padded(forecast.sample), levels)
        noise = ndtri(rest) if forecast.kernel == "gaussian" else 2 * np.sin(np.arcsin(2 * rest - 1) / 3)
        return forecast.loc + forecast.scale * (centres + _bandwidth(forecast) * noise)
    return forecast.quantile(levels)


def _picked(items: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """An item for each level, and what is left of the level: uniform again, and independent of the item."""
    place, rest = np.divmod(levels * np.count_nonzero(~np.isnan(items), axis=0), 1.0)
    return np.take_along_axis(items, place.astype(np.intp), axis=0), np.maximum(rest, 2.0**-53)


def _bandwidth(forecast: KDE) -> Any:
    if not isinstance(forecast.bandwidth, str):
        return forecast.bandwidth
    shared = shared_sample(forecast.sample)
    lists = forecast.sample if shared is None else shared[None]  # only a row's own sample has the formula
    return apply_method("bandwidth", 0.0, forecast.replace(sample=lists, loc=0.0, scale=1.0))


def _labels(forecast: Categorical, size: int, rng: np.random.Generator) -> Any:
    """Draws of categories that need not be numbers; None in a missing row."""
    numbers = np.arange(len(forecast.categories))
    places = sample(forecast.replace(probs=as_array(forecast.probs), categories=numbers), size, seed=rng)
    labels = np.array([*np.asarray(forecast.categories).tolist(), None])
    drawn = labels[np.nan_to_num(places, nan=-1).astype(np.intp)]
    return drawn if isinstance(labels[0], str) else drawn.astype(np.float64)
