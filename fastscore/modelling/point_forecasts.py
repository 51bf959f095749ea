"""The point forecast that a distribution implies under a loss, and the loss that it then suffers."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from fastscore.families import Forecast, Normal, SkewedT, StudentT
from fastscore.families.forecast import checked
from fastscore.families.parameters import Values
from fastscore.modelling.quadrature import landmarks, quadrature, rows_at_once
from fastscore.modelling.rows import Rows, has_forecast, map_rows
from fastscore.modelling.search import minimise
from fastscore.scoring.alignment import by_label, refuse_pairs
from fastscore.stats.inputs import Floats, as_floats, check_choice, fraction

LossFunction = Callable[[Floats, Floats], Floats]

_REACHES = 16.0 ** np.arange(8)[:, None]  # how far beyond the outcomes to look, in units of their range
_MOST_NEWTON_STEPS = 100


class _Loss(NamedTuple):
    of: LossFunction
    best_point: Callable[[Forecast], Any]


@by_label("forecast", result="rows")
def point_forecast(
    forecast: Forecast,
    loss: str | LossFunction = "squared",
    *,
    level: float | None = None,
    asymmetry: float | None = None,
) -> Any:
    """For each row, the number with the least expected loss. With e = y - point, `loss` is one of:

    - "squared", e^2, for the mean, or "absolute", |e|, for the median;
    - "pinball", w |e|, or "expectile", w e^2, where w is `level` if e > 0 and 1 - `level` otherwise;
    - "linex", exp(a e) - a e - 1, where a positive `asymmetry` a makes a low forecast the costly one;
    - a function `loss(y, point)` of arrays that broadcast, which is minimised numerically.

    Args:
        forecast: a forecast made of arrays.
        level: of the "pinball" and "expectile" losses.
        asymmetry: of the "linex" loss.

    Examples:
        >>> import fastscore as fs
        >>> fs.point_forecast(fs.Normal(loc=[0, 10], scale=1), "pinball", level=0.9).round(2)
        array([ 1.28, 11.28])
    """
    return _resolve(loss, level, asymmetry).best_point(checked(forecast))


@by_label("y", "forecast", result="rows")
def realised_loss(
    y: Values,
    forecast: Forecast,
    loss: str | LossFunction = "squared",
    *,
    level: float | None = None,
    asymmetry: float | None = None,
) -> Any:
    """For each row, the loss of `point_forecast` at the outcome. Its mean is the average realised loss.

    Args:
        y, forecast: the outcomes, and their forecast.
        loss, level, asymmetry: as in `point_forecast`.

    Examples:
        >>> import fastscore as fs
        >>> fs.realised_loss([0, 3], fs.Normal(loc=1, scale=1), "squared").round(2)
        array([1., 4.])
    """
    resolved = _resolve(loss, level, asymmetry)
    outcomes, points = as_floats("y", y), resolved.best_point(checked(forecast))
    refuse_pairs({"y": outcomes.shape, "forecast": np.shape(points)})
    outcomes, points = np.broadcast_arrays(outcomes, points)
    present = ~np.isnan(outcomes) & ~np.isnan(points)
    losses = np.full(outcomes.shape, np.nan)
    losses[present] = resolved.of(outcomes[present], points[present])
    return losses[()]


def _resolve(loss: str | LossFunction, level: Any, asymmetry: Any) -> _Loss:
    if not callable(loss):
        check_choice("loss", loss, ("squared", "absolute", "pinball", "expectile", "linex"))
    if level is not None and loss not in ("pinball", "expectile"):
        raise ValueError("level= applies only to the pinball and expectile losses")
    if asymmetry is not None and loss != "linex":
        raise ValueError("asymmetry= applies only to the linex loss")
    if callable(loss):
        own = partial(_own_loss, loss)
        return _Loss(own, _by_rows(partial(_minimiser, own)))
    if loss == "squared":
        return _Loss(lambda y, point: (y - point) ** 2, _mean)
    if loss == "absolute":
        return _Loss(lambda y, point: np.abs(y - point), lambda forecast: forecast.quantile(0.5))
    if loss == "linex":
        if not isinstance(asymmetry, Real) or not 0 < abs(float(asymmetry)) < math.inf:
            raise ValueError(f"asymmetry must be a finite number other than 0, not {asymmetry!r}")
        return _Loss(partial(_linex, float(asymmetry)), partial(_linex_point, float(asymmetry)))
    level = fraction("level", level)
    if loss == "pinball":
        return _Loss(partial(_tilted, level, 1), lambda forecast: forecast.quantile(level))
    return _Loss(partial(_tilted, level, 2), _by_rows(partial(_expectile, level)))


def _by_rows(function: Callable[[Rows, Forecast], Floats]) -> Callable[[Forecast], Any]:
    def best_point(forecast: Forecast) -> Any:
        with np.errstate(all="ignore"):  # the search strays where a loss overflows or is undefined
            return map_rows(function, [forecast], rows_at_once(forecast))

    return best_point


def _mean(forecast: Forecast) -> Any:
    mean = forecast.mean()
    if np.isnan(mean).any() and (np.isnan(mean) & has_forecast(forecast)).any():
        raise ValueError("the squared loss needs a mean, which this forecast lacks")
    return mean


def _tilted(level: float, power: int, y: Floats, point: Floats) -> Floats:
    return np.where(y > point, level, 1 - level) * np.abs(y - point) ** power


def _expectile(level: float, rows: Rows, forecast: Forecast) -> Floats:
    """Newton's method on the convex expected loss: each step is a weighted mean (Newey and Powell 1987)."""
    distribution = quadrature(forecast, len(rows))
    point = distribution.expect(lambda y: y)
    distribution.check_tails(lambda y: y - point, "the expected loss")
    precision = 1e-12 * distribution.expect(lambda y: np.abs(y - point)) + 2 * np.spacing(np.abs(point))

    def weight(y: Floats) -> Floats:
        return np.where(y > point, level, 1 - level)

    def weighted_error(y: Floats) -> Floats:
        return weight(y) * (y - point)

    for _ in range(_MOST_NEWTON_STEPS):
        step = distribution.expect(weighted_error, point) / distribution.expect(weight, point)
        point = point + step
        if (np.abs(step) <= precision).all():
            break
    return point


def _linex(asymmetry: float, y: Floats, point: Floats) -> Floats:
    tilted = asymmetry * (y - point)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.where(tilted == np.inf, np.inf, np.expm1(tilted) - tilted)


def _linex_point(asymmetry: float, forecast: Forecast) -> Any:
    """log E exp(a Y) / a (Zellner 1986)."""
    if isinstance(forecast, Normal):
        return forecast.mean() + asymmetry * as_floats("scale", forecast.scale) ** 2 / 2
    if (
        isinstance(forecast, StudentT | SkewedT)
        and (has_forecast(forecast) & (as_floats("df", forecast.df) < np.inf)).any()
    ):
        raise ValueError("the expected linex loss is infinite under Student's t, whatever the point forecast")
    return _by_rows(partial(_exponential_mean, asymmetry))(forecast)


def _exponential_mean(asymmetry: float, rows: Rows, forecast: Forecast) -> Floats:
    distribution = quadrature(forecast, len(rows))
    point = logsumexp(asymmetry * distribution.points, axis=0, b=distribution.weights) / asymmetry
    distribution.check_tails(lambda y: np.exp(asymmetry * (y - point)), "the expected linex loss")
    # Solving again about that point keeps the digits that a small asymmetry loses in the logarithm.
    return point + np.log1p(distribution.expect(lambda y: np.expm1(asymmetry * (y - point)))) / asymmetry


def _own_loss(loss: LossFunction, y: Floats, point: Floats) -> Floats:
    rule = "a loss must give a value for each outcome and point, as NumPy functions do"
    try:
        values = as_floats("the loss", loss(y, point))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{rule} (use np.where for `if`, or np.vectorize), but it raised: {error}"
        ) from error
    if values.shape != y.shape:
        raise ValueError(rule)
    return values


def _minimiser(loss: LossFunction, rows: Rows, forecast: Forecast) -> Floats:
    distribution = quadrature(forecast, len(rows))

    def integrand(point: Floats) -> Callable[[Floats], Floats]:
        return lambda y: loss(y, point)

    # A loss may favour a point that no outcome comes near, so the grid goes on beyond them.
    inner = landmarks(forecast, len(rows))
    reach = np.maximum(inner[-1] - inner[0], np.abs(inner).max(axis=0))
    reach = _REACHES * np.where(reach > 0, reach, 1.0)
    outer = inner[0] - reach[::-1], inner[-1] + reach
    grid = np.concatenate([outer[0], inner, outer[1]])
    best = minimise(lambda point: distribution.expect(integrand(point), point), grid)
    distribution.check_tails(integrand(best), "the expected loss")
    if ((best <= grid[0]) | (best >= grid[-1])).any():
        raise ValueError("the expected loss has no minimum: it is flat, or falls without end")
    return best
