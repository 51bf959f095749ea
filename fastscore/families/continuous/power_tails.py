"""Terms shared by the log-logistic and the log-Laplace, whose Z has tails that fall as e^-|z|."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, copysign, fma, maximum, minimum, splat, where
from fastscore.families.continuous.extreme_value import exp_slope
from fastscore.special.elementary import INF, exp, expm1

_FAR = 350.0  # beyond this |z| the tail adds nothing to the distance


class Reach(NamedTuple):
    """Where the outcome lies: y = exp(loclog + rate distance)."""

    rate: Lanes  # scalelog, with the sign of z
    distance: Lanes  # |z|


@inline
def reach(z: Lanes, scalelog: Lanes) -> Reach:
    return Reach(copysign(scalelog, z), minimum(_FAR, abs(z)))


@inline
def crps(y: Lanes, log_offset: Lanes, loclog: Lanes, scalelog: Lanes, excess: Lanes) -> Lanes:
    """The distance from the median, and `excess` in units of scalelog times the median."""
    median = exp(loclog)
    close = (abs(log_offset) < 1.0) & (scalelog > 0.0)
    distance = abs(where(close, median * expm1(log_offset), y - median))
    return where((scalelog < 2.0) & (median < INF), fma(median, scalelog * excess, distance), INF)


def shortfall_of(density: Sequence[float]) -> Callable[..., Lanes]:
    """The formula for a Z whose density is the sum of density[n] e^(-(n + 1) |z|)."""
    weights = np.array(density)

    @outline
    def shortfall(
        loclog: Lanes, scalelog: Lanes, standard_quantile: Lanes, tail_side: Lanes, tail_mass: Lanes
    ) -> Lanes:
        distance, outwards = abs(standard_quantile), standard_quantile * tail_side >= 0.0
        rate = where(outwards, tail_side, -tail_side) * scalelog
        rise, fall = maximum(0.0, rate), exp(-distance)
        outer, inner, other, power = splat(0.0), splat(0.0), splat(0.0), splat(1.0)
        for n in range(len(weights)):
            outer, power = fma(weights[n], power / (n + 1.0 - rate), outer), power * fall
            other += weights[n] / (n + 1.0 + rate)
            # The part between the median and the quantile is taken relative to the larger of the two.
            part = exp(-minimum(rise, n + 1.0) * distance) * exp_slope(-abs(n + 1.0 - rate), distance)
            inner = fma(weights[n], part, inner)
        share = where(
            outwards, outer * (fall / tail_mass), fma(other, exp(-rise * distance), inner) / tail_mass
        )
        result = exp(fma(where(outwards, rate, rise), distance, loclog)) * share
        return where(scalelog == 0.0, exp(loclog), where(tail_side * scalelog < 1.0, result, INF))

    return shortfall
