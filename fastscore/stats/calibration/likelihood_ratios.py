"""Berkowitz's (2001) likelihood-ratio tests that normal scores are independent and standard normal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, log_ndtr, ndtri

from fastscore.stats.calibration.pits import as_normal_scores, impossible_outcomes
from fastscore.stats.inputs import Floats, check_choice, fraction, present_rows, sums_by, whole_number
from fastscore.stats.overlap import CombinedResult, at_horizon, only_result
from fastscore.stats.results import Result, too_few, untested

_FEWEST_ROWS = 10
# The points in each of the ever finer grids of atanh(rho). With gaps the likelihood can have two peaks.
_WIDEST_ANGLE, _SEARCH = 8.0, (65, 17, 17, 17, 17)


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

    The test is that of Berkowitz (2001). The result's `independence` tests the autocorrelation alone. It is
    blind to shape. Give `z` if a PIT may round to 1. With `horizon` above 1 it runs on sub-series.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> print(f"{fs.stats.berkowitz(z=z + 0.2).pvalue:.3f}")
        0.017
    """
    return at_horizon(partial(_berkowitz, dependent=False), horizon, as_normal_scores(pit, z))


def berkowitz_multistep(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1
) -> Result:
    """Test mean 0 and variance 1, whatever rho is (Knueppel 2015). Approximate: overlap is no AR(1).

    The fitted rho stands for the overlap, so the test is the same at every `horizon`.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> print(f"{fs.stats.berkowitz_multistep(z=(z[1:] + z[:-1]) / 2**0.5, horizon=2).pvalue:.3f}")
        0.948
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

    The test is that of Berkowitz (2001). Scores outside that tail are censored. With `horizon` above 1 the
    test runs on sub-series.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> print(f"{fs.stats.berkowitz_tail(z=1.3 * z, alpha=0.05).pvalue:.3f}")
        0.002
    """
    check_choice("tail", tail, ("left", "right"))
    test = partial(_censored, cutoff=ndtri(fraction("alpha", alpha)), sign=1 if tail == "left" else -1)
    return at_horizon(test, horizon, as_normal_scores(pit, z))


class _Autoregressions:
    """Twice the exact log likelihood of a stationary AR(1), less constants, as a function of atanh(rho).

    A score k steps after the one before it is normal with mean mu + rho^k (that one - mu) and variance
    v (1 - rho^2k), so a few sums for each distinct k hold all that the data say. Each row of `times` and `z`
    is a series, and each row of an `angle` holds the values to try for it.
    """

    def __init__(self, times: np.ndarray, z: Floats) -> None:
        self.n, self.mean = z.shape[1], z.mean(axis=1, keepdims=True)
        centred = z - self.mean
        self.first, later, earlier = centred[:, :1], centred[:, 1:], centred[:, :-1]
        apart = np.diff(times, axis=1)
        self.steps = np.flatnonzero(np.bincount(apart.ravel()))
        places = (np.searchsorted(self.steps, apart) + len(self.steps) * np.arange(len(z))[:, None]).ravel()
        terms = (np.ones_like(later), later, earlier, later**2, later * earlier, earlier**2)
        size = len(z) * len(self.steps)
        self.sums = [sums_by(places, term.ravel(), size).reshape(len(z), -1).T[..., None] for term in terms]

    def _quadratic(self, angle: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """(a, b, c, log determinant): the weighted sum of squares is a - 2 b m + c m^2, m = mu - mean."""
        count, later, earlier, later2, cross, earlier2 = self.sums
        decay = np.tanh(angle) ** self.steps[:, None, None]
        left = 1 - decay**2
        return (
            self.first**2 + np.sum((later2 - 2 * decay * cross + decay**2 * earlier2) / left, axis=0),
            self.first + np.sum((later - decay * earlier) / (1 + decay), axis=0),
            1 + np.sum(count * (1 - decay) / (1 + decay), axis=0),
            np.sum(count * np.log(left), axis=0),
        )

    def fitted(self, angle: Floats) -> Floats:
        """At the best mu and v."""
        a, b, c, log_determinant = self._quadratic(angle)
        return -self.n * (np.log((a - b * b / c) / self.n) + 1) - log_determinant

    def standard(self, angle: Floats) -> Floats:
        """At mu = 0 and v = 1."""
        a, b, c, log_determinant = self._quadratic(angle)
        return -(a + 2 * b * self.mean + c * self.mean**2) - log_determinant

    def estimates(self, angle: Floats) -> tuple[Floats, Floats, Floats]:
        """mu, rho and sigma2."""
        a, b, c, _ = self._quadratic(angle)
        return self.mean + b / c, np.tanh(angle), (a - b * b / c) / self.n / np.cosh(angle) ** 2

    def best_angle(self, likelihood: Callable[[Floats], Floats]) -> Floats:
        # Searching from the top prefers rho > 0 where only even steps were seen, and the sign is unknown.
        best, reach = np.zeros_like(self.mean), _WIDEST_ANGLE
        for points in _SEARCH:
            angles = best + np.linspace(reach, -reach, points)
            best = np.take_along_axis(angles, likelihood(angles).argmax(axis=1, keepdims=True), axis=1)
            reach *= 2 / (points - 1)
        # Finer grids would compare rounding errors. A parabola through three points does not.
        below, at, above = np.hsplit(likelihood(best + np.array([-reach, 0.0, reach])), 3)
        curvature = 2 * at - below - above
        return best + reach * np.clip((above - below) / np.where(curvature > 0, 2 * curvature, np.inf), -1, 1)


def _ratio_test(ratio: float, df: int, n: int) -> dict:
    statistic = max(ratio, 0.0)
    return {"statistic": statistic, "pvalue": float(chdtrc(df, statistic)), "n": n, "df": df}


def _berkowitz(z: Floats, *, dependent: bool) -> Result:
    present_rows(z, at_least=_FEWEST_ROWS)
    return only_result(berkowitz_rows(z[None], dependent=dependent))


def berkowitz_rows(z: Floats, *, dependent: bool = False) -> list[Result | str]:
    """The test of each row of normal scores, or why there is none. The rows have equally many gaps."""
    present = ~np.isnan(z)
    n, df = int(present[0].sum()), 2 if dependent else 3
    if n < _FEWEST_ROWS:
        return [too_few(n, _FEWEST_ROWS)] * len(z)
    times, z = np.nonzero(present)[1].reshape(-1, n), z[present].reshape(-1, n)
    with np.errstate(invalid="ignore"):
        regular = np.isfinite(z).all(axis=1) & (np.ptp(z, axis=1) >= 1e-100)
    results: dict[int, Result] = {}
    for row in np.flatnonzero(~regular).tolist():
        note = impossible_outcomes(z[row]) or "the PIT is constant, so its fitted variance is 0"
        results[row] = Result(**_ratio_test(np.inf, df, n), note=note)
    if regular.any():
        model = _Autoregressions(times[regular], z[regular])
        best, zero = model.best_angle(model.fitted), np.zeros_like(model.mean)
        null = model.standard(model.best_angle(model.standard) if dependent else zero)
        fits = np.hstack([model.fitted(best) - other for other in (null, model.fitted(zero))])
        estimates = np.hstack(model.estimates(best)).tolist()
        for row, (joint, serial), (mu, rho, sigma2) in zip(
            np.flatnonzero(regular).tolist(), fits.tolist(), estimates, strict=True
        ):
            independence = Result(**_ratio_test(serial, 1, n))
            results[row] = BerkowitzResult(
                **_ratio_test(joint, df, n), mu=mu, rho=rho, sigma2=sigma2, independence=independence
            )
    return [results[row] for row in range(len(z))]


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
