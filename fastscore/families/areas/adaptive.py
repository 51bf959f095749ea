"""Integrals of a tail by quadrature, for the rows in which a closed form cancels or does not exist.

Panels of Clenshaw and Curtis's rule run outwards, each as wide as its last Chebyshev coefficients allow.
A tail only falls and the rule includes a panel's ends, so no step or kink can hide between the nodes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from fastscore.compilation import outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, minimum, splat, sqrt, where
from fastscore.special.elementary import INF

_DEGREE = 16
_NODES = (chebyshev.chebpts2(_DEGREE + 1) + 1) / 2
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(2 * _NODES - 1, _DEGREE))
_WEIGHTS = np.array([0.0 if n % 2 else 1 / (1 - n * n) for n in range(_DEGREE + 1)]) @ _TO_COEFFICIENTS
_LAST, _LAST_BUT_ONE = _TO_COEFFICIENTS[-1].copy(), _TO_COEFFICIENTS[-2].copy()

_TOLERANCE = 3e-12
_NEGLIGIBLE = 1e-15
_POWER_LAW = 1e40  # from here on, every heavy tail is a plain power
_MOST_PANELS = 4000  # enough to cross all floats


def integrator(tail: Callable[..., Lanes]) -> Any:
    """`tail(z, side, law)` is P(Z > z) where `side` is 1, and P(Z < z) where it is -1."""

    def integrate(
        start: Lanes,
        length: Lanes,
        side: Lanes,
        law: Any,
        index: Lanes,
        power: float,
        order: float,
        active: Mask,
    ) -> Lanes:
        """The integral of d^order tail(start + side d)^power for d up to `length`.

        The power is 1 or 2, and the order 0 or 1. Far out, the tail falls as d^-index.
        """
        decay, extent = power * index - (1.0 + order), 1.0 + abs(start)
        result = where((length == INF) & (decay <= 0.0), INF, 0.0)
        active &= (length > 0.0) & (result == 0.0)
        reached, width, least = splat(0.0), splat(1.0), splat(0.0)
        for _ in range(_MOST_PANELS):
            if not any_lane(active):
                break
            end = minimum(reached + width, length)
            width = end - reached
            panel = last = last_but_one = first = height = value = splat(0.0)
            for node in range(_DEGREE + 1):
                distance = fma(_NODES[node], width, reached)
                height = tail(fma(side, distance, start), side, law)
                height = height * height if power == 2.0 else height
                first, value = height if node == 0 else first, height * distance if order else height
                panel, least = fma(_WEIGHTS[node], value, panel), maximum(0.5 * value * distance, least)
                last, last_but_one = (
                    fma(_LAST[node], height, last),
                    fma(_LAST_BUT_ONE[node], height, last_but_one),
                )
            lever = end if order else splat(1.0)
            error = (abs(last) + abs(last_but_one)) * width * lever
            # No rule can see through the rounding of its nodes.
            blur = 4e-16 * (abs(start) + end) * abs(first - height) * lever
            allowed = fma(_TOLERANCE, maximum(result, least), blur + 1e-305)
            kept = active & ~(error > allowed)
            result, reached = where(kept, fma(panel, width, result), result), where(kept, end, reached)
            position = fma(side, start, end)
            is_power_law = (length == INF) & (decay < 100.0) & (position > _POWER_LAW)
            arm = position / decay - side * start / (decay + 1.0) if order else 1.0 / decay
            result += where(kept & is_power_law, height * position * arm, 0.0)
            is_spent = ~(value * (end + extent) > _NEGLIGIBLE * result * minimum(1.0, maximum(0.0, decay)))
            active &= ~(kept & ((end >= length) | is_power_law | is_spent))
            growth = sqrt(sqrt(sqrt(sqrt(allowed / error))))
            width *= where(
                kept, minimum(4.0, growth * sqrt(growth) * 0.9), maximum(0.05, 0.6 * growth * growth)
            )
        return result

    return outline(integrate)
