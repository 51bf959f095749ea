"""The PIT on the scale of a standard normal, which keeps its precision in both tails."""

import math
from typing import Any, Unpack

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, maximum, minimum, where
from fastscore.families import Normal
from fastscore.families.domains import ANY_NUMBER
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.options import Options, takes_options
from fastscore.families.parameters import Values, point
from fastscore.scoring.arrays import apply, apply_score
from fastscore.scoring.draws import Counter, uniform
from fastscore.special.elementary import INF, exp, log
from fastscore.special.normal import normal_log_cdf, normal_quantile, normal_tail_quantile

_LOG_HALF = math.log(0.5)
# Nearer than this to 0 or 1, a probability says less than its logarithm.
_TAIL = 0.01


@outline
def _depth(log_tail: Lanes) -> Lanes:
    return where(log_tail > -INF, normal_tail_quantile(minimum(log_tail, _LOG_HALF)), INF)


@inline
def _score(probability: Lanes, log_below: Lanes, log_above: Lanes) -> Lanes:
    """Phi^-1(probability), given also the logs of it and of its complement."""
    score = normal_quantile(probability)
    far = minimum(probability, 1.0 - probability) < _TAIL
    if any_lane(far):
        depth = _depth(where(probability < 0.5, log_below, log_above))
        score = where(far, where(probability < 0.5, -depth, depth), score)
    return score


@outline
def _drawn(z_lower: Lanes, z_upper: Lanes, share: Lanes) -> Lanes:
    """The score that lies `share` of the way through the interval's probability."""
    log_below = _log_mix(normal_log_cdf(z_upper), normal_log_cdf(z_lower), share)
    log_above = _log_mix(normal_log_cdf(-z_lower), normal_log_cdf(-z_upper), 1.0 - share)
    depth = _depth(minimum(log_below, log_above))
    return minimum(maximum(where(log_below < log_above, -depth, depth), z_lower), z_upper)


@inline
def _log_mix(log_larger: Lanes, log_smaller: Lanes, share: Lanes) -> Lanes:
    return log_larger + log(share + (1.0 - share) * exp(log_smaller - log_larger))


@inline
def _between(z_lower: Lanes, z_upper: Lanes, counter: Counter, stream: int) -> Lanes:
    if not any_lane(z_lower < z_upper):
        return z_upper
    return where(z_lower < z_upper, _drawn(z_lower, z_upper, uniform(counter, stream)), z_upper)


# The ends of a row's PIT interval, as normal scores.
Z_LOWER = term(_score, probability="pit_lower", log_below="log_pit_lower", log_above="log_above_pit_lower")
Z_UPPER = term(_score, probability="pit_upper", log_below="log_pit_upper", log_above="log_above_pit_upper")
_NORMAL_SCORE = term("normal_score", normal_score=term(_between, z_lower=Z_LOWER, z_upper=Z_UPPER))


@takes_options
def normal_score(
    y: Values, forecast: Forecast, *, seed: int | None = None, key: Values = None, **options: Unpack[Options]
) -> Any:
    """Phi^-1 of the PIT, from the log of the nearer tail: it is finite also where the PIT rounds to 0 or 1.

    Where the forecast jumps at y it is drawn, and with the same `seed` and `key` as `pit` is.

    Args:
        y, forecast: the outcomes, and their forecast.
        seed, key: they make the draws repeatable, as in `pit`.

    Examples:
        >>> import fastscore as fs
        >>> fs.normal_score([1, 40], fs.Normal(loc=0, scale=2)).round(3)
        array([ 0.5, 20. ])
    """
    return apply_score(_NORMAL_SCORE, y, forecast, random=True, seed=seed, key=key, **options)


def draw_between(z_lower: Values, z_upper: Values, *, seed: int, key: Values) -> Any:
    """`normal_score` of the rows for which `Z_LOWER` and `Z_UPPER` were kept."""
    ends = {"z_lower": (point(ANY_NUMBER), z_lower), "z_upper": (point(ANY_NUMBER), z_upper)}
    return apply(_between, ends, Normal(loc=0.0, scale=1.0), random=True, seed=seed, key=key, threads=1)
