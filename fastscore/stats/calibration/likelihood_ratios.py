"""Berkowitz's (2001) likelihood-ratio tests that normal scores are independent and standard normal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, log_ndtr, ndtri

from fastscore.stats.calibration.pits import as_normal_scores, impossible_outcomes
from fastscore.stats.inputs import Floats, check_choice, fraction, present_rows, whole_number
from fastscore.stats.overlap import CombinedResult, at_horizon
from fastscore.stats.results import Result, untested

_FEWEST_ROWS = 10
# Starting points for atanh(rho). With gaps the likelihood can have two peaks.
_GRID = np.linspace(-8, 8, 65)


class BerkowitzResult(Result):
    """The fit of z_t - mu = rho (z_(t-1) - mu) + e_t with var e = sigma2, and the test of rho = 0 alone."""

    mu: float
    rho: float
    sigma2: float
    independence: Result


class TailResult(Result):
    """The normal distribution that fits the `hits` scores in the tail."""

    mu: float
    sigma: float
    hits: int


def berkowitz(pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1) -> Result:
    """Test mean 0, variance 1 and no autocorrelation, by the exact likelihood of an AR(1).

    It is blind to shape. Give `z` if a PIT may round to 1. With `horizon` above 1 it runs on sub-series.
    """
    return at_horizon(partial(_berkowitz, dependent=False), horizon, as_normal_scores(pit, z))


def berkowitz_multistep(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1
) -> Result:
    """Test mean 0 and variance 1, whatever rho is (Knueppel 2015). Approximate: overlap is no AR(1).

    The fitted rho stands for the overlap, so the test is the same at every `horizon`.
    """
    horizon = whole_number("horizon", horizon)
    return replace(_berkowitz(as_normal_scores(pit, z), dependent=True), horizon=horizon)


def berkowitz_tail(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    alpha: float = 0.05,
    tail: str = "left",
    horizon: int = 1,
) -> Result | CombinedResult:
    """Test how often, and by how much, outcomes fall in the "left" or "right" tail of probability `alpha`.

    Scores outside that tail are censored. With `horizon` above 1 the test runs on sub-series.
    """
    check_choice("tail", tail, ("left", "right"))
    test = partial(_censored, cutoff=ndtri(fraction("alpha", alpha)), sign=1 if tail == "left" else -1)
    return at_horizon(test, horizon, as_normal_scores(pit, z))


class _Autoregression:
    """Twice the exact log likelihood of a stationary AR(1), less constants, as a function of atanh(rho).

    A score k steps after the one before it is normal with mean mu + rho^k (that one - mu) and variance
    v (1 - rho^2k), so a few sums for each distinct k hold all that the data say.
    """

    def __init__(self, times: np.ndarray, z: Floats) -> None:
        self.n, self.mean = len(z), z.mean()
        later, earlier = z[1:] - self.mean, z[:-1] - self.mean
        self.first = z[0] - self.mean
        self.steps, step = np.unique(np.diff(times), return_inverse=True)
        terms = (None, later, earlier, later**2, later * earlier, earlier**2)
        self.sums = [np.bincount(step, weights=term) for term in terms]

    def _quadratic(self, angle: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """(a, b, c, log determinant): the weighted sum of squares is a - 2 b m + c m^2, m = mu - mean."""
        count, later, earlier, later2, cross, earlier2 = self.sums
        decay = np.tanh(angle)[..., None] ** self.steps
        left = 1 - decay**2
        return (
            self.first**2 + np.sum((later2 - 2 * decay * cross + decay**2 * earlier2) / left, axis=-1),
            self.first + np.sum((later - decay * earlier) / (1 + decay), axis=-1),
            1 + np.sum(count * (1 - decay) / (1 + decay), axis=-1),
            np.sum(count * np.log(left), axis=-1),
        )

    def fitted(self, angle: Floats) -> Floats:
        """At the best mu and v."""
        a, b, c, log_determinant = self._quadratic(angle)
        return -self.n * (np.log((a - b * b / c) / self.n) + 1) - log_determinant

    def standard(self, angle: Floats) -> Floats:
        """At mu = 0 and v = 1."""
        a, b, c, log_determinant = self._quadratic(angle)
        return -(a + 2 * b * self.mean + c * self.mean**2) - log_determinant

    def estimates(self, angle: Floats) -> dict[str, Floats]:
        a, b, c, _ = self._quadratic(angle)
        sigma2 = (a - b * b / c) / self.n / np.cosh(angle) ** 2
        return {"mu": self.mean + b / c, "rho": np.tanh(angle), "sigma2": sigma2}


def _best_angle(likelihood: Callable[[Floats], Floats]) -> Floats:
    # Searching from the top prefers rho > 0 where only even steps were seen, and the sign is unknown.
    start, step = _GRID[::-1][np.argmax(likelihood(_GRID[::-1]))], _GRID[1] - _GRID[0]
    bounds = (start - step, start + step)
    return minimize_scalar(lambda angle: -likelihood(angle), bounds=bounds, options={"xatol": 1e-9}).x


def _ratio_test(ratio: ArrayLike, df: int, n: int) -> dict:
    statistic = np.maximum(ratio, 0.0)
    return {"statistic": statistic, "pvalue": chdtrc(df, statistic), "n": n, "df": df}


def _berkowitz(z: Floats, *, dependent: bool) -> Result:
    times = np.flatnonzero(present_rows(z, at_least=_FEWEST_ROWS))
    z, n, df = z[times], len(times), 2 if dependent else 3
    if note := impossible_outcomes(z):
        return Result(**_ratio_test(np.inf, df, n), note=note)
    if np.ptp(z) < 1e-100:
        return Result(**_ratio_test(np.inf, df, n), note="the PIT is constant, so its fitted variance is 0")
    model, zero = _Autoregression(times, z), np.zeros(())
    best = _best_angle(model.fitted)
    null = model.standard(_best_angle(model.standard) if dependent else zero)
    return BerkowitzResult(
        **_ratio_test(model.fitted(best) - null, df, n),
        **model.estimates(best),  # type: ignore[arg-type]
        independence=Result(**_ratio_test(model.fitted(best) - model.fitted(zero), 1, n)),
    )


def _censored(z: Floats, *, cutoff: float, sign: int) -> Result:
    z = sign * z[present_rows(z)]
    depths = cutoff - z[z < cutoff]
    n, hits = len(z), len(depths)
    if note := impossible_outcomes(depths):
        return Result(**_ratio_test(np.inf, 2, n), note=note)
    if len(np.unique(depths)) < 2:
        return untested(n, 1, "the tail holds fewer than two distinct values; kupiec tests their number")
    mean, variance = depths.mean(), depths.var()

    # With edge = (cutoff - mu) / sigma and precision = 1 / sigma the likelihood is concave, and the best
    # precision for an edge solves a quadratic.
    def likelihood(edge: float, precision: float) -> float:
        misfit = (edge - precision * mean) ** 2 + precision**2 * variance
        return hits * (2 * np.log(precision) - misfit) + 2 * (n - hits) * log_ndtr(-edge)

    def best_precision(edge: float) -> float:
        square = mean**2 + variance
        return (edge * mean + np.sqrt((edge * mean) ** 2 + 4 * square)) / (2 * square)

    edge = minimize_scalar(lambda edge: -likelihood(edge, best_precision(edge))).x
    precision = best_precision(edge)
    return TailResult(
        **_ratio_test(likelihood(edge, precision) - likelihood(cutoff, 1.0), 2, n),
        mu=sign * (cutoff - edge / precision),
        sigma=1 / precision,
        hits=hits,
    )
