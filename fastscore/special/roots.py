"""Invert an increasing function: Newton's method, kept inside a bracket by bisection."""

from typing import Any, NamedTuple

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    Mask,
    any_lane,
    as_bits,
    copysign,
    from_bits,
    maximum,
    minimum,
    where,
)
from fastscore.special.elementary import INF, SMALLEST_NORMAL

_PLAIN_STEPS = 30
# Bisecting the bits ends after 64 steps, and at least every third step is a bisection or halves the last.
_MOST_STEPS = 250
_ULP = 2.0**-52


class Probe(NamedTuple):
    """What a function says at a point: its value, Newton's step (or NaN), and whether that step is final."""

    gap: Lanes
    step: Lanes
    settled: Mask


@inline
def either(mask: Mask, chosen: Probe, otherwise: Probe) -> Probe:
    gap, step = where(mask, chosen.gap, otherwise.gap), where(mask, chosen.step, otherwise.step)
    return Probe(gap, step, where(mask, chosen.settled, otherwise.settled))


@inline
def _middle_float(low: Lanes, high: Lanes) -> Lanes:
    """The float with as many floats on each side, or 0 if that lies between."""
    size = from_bits((as_bits(abs(low)) + as_bits(abs(high))) >> 1)
    return where((low < 0.0) & (high > 0.0), 0.0, where(low < 0.0, -size, size))


def solver(probe: Any) -> Any:
    """A function that finds the least x in (low, high] whose gap is at least 0, in the `active` lanes.

    `probe(x, problem)` gives a `Probe` of the gap, which may jump or be flat.
    """

    def solve(problem: Any, low: Lanes, high: Lanes, start: Lanes, active: Mask) -> Lanes:
        x, root = minimum(high, maximum(low, start)), high
        last_move, earlier_move = INF, INF
        for number in range(_MOST_STEPS):
            if not any_lane(active):
                break
            gap, step, settled = probe(x, problem)
            low, high = where(gap < 0.0, x, low), where(gap < 0.0, high, x)
            # A step too small to move x must still close the bracket.
            newton = where(x + step == x, x + copysign(x * _ULP, where(gap < 0.0, 1.0, -1.0)), x + step)
            middle = 0.5 * low + 0.5 * high if number < _PLAIN_STEPS else _middle_float(low, high)
            middle = where(abs(middle) < INF, middle, _middle_float(low, high))
            root = where(active, where(settled, minimum(high, maximum(low, x + step)), high), root)
            active &= ~settled & (low < middle) & (middle < high)
            trusted = (low < newton) & (newton < high) & (abs(newton - x) < 0.5 * earlier_move)
            following = where(trusted, newton, middle)
            x, last_move, earlier_move = following, abs(following - x), last_move
        return root

    return outline(solve)


@inline
def just_below(x: Lanes) -> Lanes:
    """An open lower end for a bracket in which x itself may be the root."""
    return x - maximum(abs(x) * _ULP, SMALLEST_NORMAL)
