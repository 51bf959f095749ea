"""Rules of thumb for a bandwidth (Silverman 1986, section 3.4.2): a factor times a spread times m^(-1/5)."""

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import inline
from fastscore.compilation.lanes import WIDTH, Lanes, Mask, floor, fma, lane_numbers, maximum, sqrt, where
from fastscore.compilation.memory import gather
from fastscore.families.items import Items, item
from fastscore.special.elementary import SMALLEST_NORMAL, exp, log, to_index

# Epanechnikov's bandwidth is its half-width.
FACTORS = {"gaussian": 1.06, "epanechnikov": 2.345}
NORMAL_IQR = 1.34


@inline
def deviation(points: Items) -> Lanes:
    """The standard deviation with divisor m - 1. Halving and scaling keep the squares in range."""
    origin, share = 0.5 * item(points, 0), 1.0 / points.length
    mean, reach, squares = 0.0, SMALLEST_NORMAL, 0.0
    for position in range(points.size):
        offset = where(points.length > position, fma(0.5, item(points, position), -origin), 0.0)
        mean, reach = fma(offset, share, mean), maximum(abs(offset), reach)
    inverse = 1.0 / reach
    for position in range(points.size):
        offset = fma(0.5, item(points, position), -origin) - mean
        scaled = where(points.length > position, offset * inverse, 0.0)
        squares = fma(scaled, scaled, squares)
    return reach * (2.0 * sqrt(squares / (points.length - 1.0)))


@inline
def _half_quartile(points: Items, level: float) -> tuple[Lanes, Lanes]:
    """Half of a quartile of sorted points, as half a point and the way from there towards the next."""
    rank = level * maximum(0.0, points.length - 1.0)
    whole = floor(rank)
    index = to_index(whole) * WIDTH + lane_numbers()
    below = 0.5 * gather(points.values, index, 0)
    above = 0.5 * gather(points.values, where(rank > whole, index + WIDTH, index), 0)
    return below, (rank - whole) * (above - below)


@inline
def robust_deviation(points: Items, deviation: Lanes) -> Lanes:
    """min(sd, IQR/1.34) of sorted points; the sd alone where ties make the IQR 0."""
    (first, first_rest), (third, third_rest) = _half_quartile(points, 0.25), _half_quartile(points, 0.75)
    spread = ((third - first) + (third_rest - first_rest)) * (2.0 / NORMAL_IQR)
    return where((spread > 0.0) & (spread < deviation), spread, deviation)


@inline
def rule_of_thumb(points: Items, spread: Lanes, factor: float) -> Lanes:
    return spread * (factor * exp(-0.2 * log(points.length)))


def of_shared(ordered: NDArray[np.float64], rule: str, kernel: str) -> float:
    """The same rules for one sorted sample, whose tables need the bandwidth before any kernel runs."""
    reach = ordered[-1] - ordered[0]
    spread = reach and reach * np.std((ordered - ordered[0]) / reach, ddof=1)
    if rule == "robust":
        first, third = np.quantile(ordered - ordered[len(ordered) // 2], [0.25, 0.75])
        spread = min(spread, (third - first) / NORMAL_IQR or spread)
    return float(FACTORS[kernel] * spread * len(ordered) ** -0.2)


@inline
def has_spread(spread: Lanes) -> Mask:
    return spread > 0.0
