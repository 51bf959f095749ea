"""How large a forecast's faults are: where its outcomes lie, on the scale of its normal scores."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, owens_t

from fastscore.stats.calibration.levels import QuantileCoverage
from fastscore.stats.calibration.panels import COMPONENTS, smooth_components
from fastscore.stats.inputs import Floats

FAR = 0.01  # the probability of each far tail
TERMS = (*COMPONENTS, "z", "squared_z", "inexact", "below", "above")
_RESOLVED = 0.05  # a forecast shows its tails if its last member or level leaves at most this beyond it
# Any test rejects long before this, and sums of squares stay finite.
_LARGEST_SCORE = 1e70


class Tails(NamedTuple):
    """The shares of outcomes `below` and `above` two far quantiles, whose `levels` are those shares' ideals.

    Unless `resolved`, these quantiles lie deep within a jump of the forecast, and the shares say little.
    """

    below: float
    above: float
    levels: tuple[float, float] = (FAR, FAR)
    resolved: bool = True

    def expected(self, bias: float, spread: float) -> float:
        """The share in both that a bias and a spread alone give."""
        low, high = ndtri(self.levels)
        return float(ndtr((low - bias) / spread) + ndtr((high + bias) / spread))


class Shape(NamedTuple):
    """`components` are the means of the PIT's smooth components.

    If `exact`, `bias` and `spread` are the normal scores' own mean and standard deviation. Otherwise `bulk`
    has the bias and spread without the `tails`, which are None if the two cannot be told apart.
    """

    bias: float
    spread: float
    exact: bool
    components: Sequence[float]
    tails: Tails | None
    bulk: tuple[float, float] | None = None
    blur: float = 1.0  # how many times noisier a small ensemble leaves the spread


def shape_terms(lower: Floats, upper: Floats, z_lower: Floats, z_upper: Floats) -> dict[str, Floats]:
    """What is averaged over rows to give a `Shape`, from each row's PIT interval."""
    inexact = (z_lower != z_upper) | np.isinf(z_upper)
    z = np.where(inexact, 0.0, np.clip(z_upper, -_LARGEST_SCORE, _LARGEST_SCORE))
    terms = dict(zip(COMPONENTS, smooth_components(lower, upper), strict=True))
    below, above = 1.0 * (upper < FAR), 1.0 * (lower > 1 - FAR)
    if (wide := lower < upper).any():
        width = np.where(wide, upper - lower, 1.0)
        below = np.where(wide, np.clip((FAR - lower) / width, 0, 1), below)
        above = np.where(wide, np.clip((upper - (1 - FAR)) / width, 0, 1), above)
    return terms | {"z": z, "squared_z": z * z, "inexact": 1.0 * inexact, "below": below, "above": above}


def shape_of(means: dict[str, float], members: float = math.inf, *, is_count: bool = False) -> Shape:
    """From the means of `shape_terms`, and an ensemble's number of `members`.

    A count's median moves with its spread, so its bias is the mean of its standardized errors, given as "z".
    """
    components, exact = [means[name] for name in COMPONENTS], not (means["inexact"] or is_count)
    # A rank among m members is a binomial draw from the true PIT, which shrinks its components thus.
    linear = 1 - 1 / (members + 1)
    quadratic = linear * (1 - 2 / (members + 1))
    if exact:
        bias, spread = means["z"], math.sqrt(max(means["squared_z"] - means["z"] ** 2, 0.0))
        if abs(bias) > 1e6 * max(spread, 1.0):  # the subtraction has left only rounding errors
            spread = math.nan
    else:
        bias, spread = bias_and_spread(components[0] / linear, components[1] / (quadratic or 1.0))
        spread = spread if quadratic else math.nan
    bulk, bias = None if exact else (bias, spread), means["z"] if is_count else bias
    tails = Tails(means["below"], means["above"], resolved=exact or 1 / _RESOLVED - 1 <= members < math.inf)
    return Shape(bias, spread, exact, components, tails, bulk, (quadratic or 1.0) ** -0.5)


def shape_of_levels(coverage: QuantileCoverage) -> Shape:
    """Of quantile forecasts. Their bias and spread are the line through the levels on normal paper."""
    levels, shares = coverage.levels, coverage.nearest
    edges, running = np.concatenate([[0], levels, [1]]), np.concatenate([[0], shares, [1]])
    components = [float(np.diff(running) @ each) for each in smooth_components(edges[:-1], edges[1:])]
    if len(levels) == 1:
        return Shape(float(ndtri(levels[0]) - ndtri(shares[0])), math.nan, False, components, None)
    bias, spread = _line(levels, shares) or bias_and_spread(*components[:2])
    bulk, outer = _line(levels[1:-1], shares[1:-1]), (levels[0], 1 - levels[-1])
    if bulk is None or max(outer) > _RESOLVED + 1e-9:
        return Shape(bias, spread, False, components, None)
    return Shape(bias, spread, False, components, Tails(shares[0], 1 - shares[-1], outer), bulk)


def _line(levels: Floats, shares: Floats) -> tuple[float, float] | None:
    seen = (shares > 0) & (shares < 1)
    x, y = ndtri(shares[seen]), ndtri(levels[seen])
    if len(np.unique(x)) < 2:
        return None
    weights = np.exp(-x * x) / (shares[seen] * (1 - shares[seen]))  # the precision of each x
    centre_x, centre_y = np.average(x, weights=weights), np.average(y, weights=weights)
    slope = (weights @ ((x - centre_x) * (y - centre_y))) / (weights @ (x - centre_x) ** 2)
    return float(centre_y - slope * centre_x), float(slope)


def bias_and_spread(linear: float, quadratic: float) -> tuple[float, float]:
    """The normal scores N(bias, spread^2) whose PITs have these means of the first two smooth components.

    They describe the bulk of the outcomes and not the tails. Unlike the scores' own mean and variance, they
    exist for forecasts with jumps and when some outcomes were ruled out. If every PIT is at one end, the bias
    is infinite and the spread unknown.
    """
    mean = 0.5 + linear / math.sqrt(12)
    if min(mean, 1 - mean) < 1e-9:
        return math.copysign(math.inf, linear), math.nan
    # With h = Phi^-1(E u) and a = (1 + 2 spread^2)^(-1/2), E u (1 - u) is twice Owen's T(h, a).
    h, target = float(ndtri(mean)), (1 - quadratic / math.sqrt(5)) / 12
    if target >= owens_t(h, 1.0):
        return h, 0.0
    if target <= 1e-15:
        return math.copysign(math.inf, h) if h else 0.0, math.inf
    a = brentq(lambda a: owens_t(h, a) - target, 0.0, 1.0, xtol=1e-300)
    spread = math.sqrt((1 / a**2 - 1) / 2)
    return h * math.hypot(1, spread), spread


# Equally likely normal scores, to average over.
_SCORES = ndtri((np.arange(400) + 0.5) / 400)


def normal_skew(bias: float, spread: float) -> float:
    """The mean of the cubic component that a bias and a spread alone give."""
    x = 2 * ndtr(bias + spread * _SCORES) - 1
    return math.sqrt(7) / 2 * float(x @ (5 * x * x - 3)) / len(x)
