"""The CRPS and the moments as integrals of the tails, for the rows in which the closed forms cancel.

Panels of Gauss and Legendre's rule run outwards from the mode, each as long as the tail stays smooth.
"""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, minimum, splat, where
from fastscore.families.areas.frame import Frame, gauss_rule, mass
from fastscore.families.areas.shapes import log_fall, mills_ratio, smooth_length
from fastscore.special.elementary import INF, exp, log

_RULE = (*gauss_rule(12), (1.0, 0.0))  # the last node only looks at the panel's end
_NEGLIGIBLE = 1e-14
_MOST_PANELS = 2000  # a heavy tail's panels grow by a factor above 2, and cross all floats in fewer


@inline
def _log_height(frame: Frame, truncated: bool) -> Lanes:
    """The log of the standardized density at the mode."""
    distance, shape, zero = frame.distance, frame.shape, splat(0.0)
    if truncated:
        return -log(mass(distance, frame.left, shape) + mass(distance, frame.right, shape))
    return log_fall(zero, distance, shape) - log(2.0 * mills_ratio(zero, shape))


@outline
def _one_side(
    frame: Frame,
    log_height: Lanes,
    extent: Lanes,
    outcome: Lanes,
    truncated: bool,
    power: float,
    order: float,
    active: Mask,
) -> Lanes:
    """With T the tail on this side: the integral of (1 - T)^power up to `outcome`, and of T^power beyond.

    With `order` 1 and not 0, each point is weighted by its distance from the mode.
    """
    shape, endless = frame.shape, extent == INF
    # Far out, the rest of the integral is T^power times Mills's ratio over this.
    decay = maximum(0.0, power * shape.df - (1.0 + order)) / shape.df
    result = where(endless & (decay == 0.0), INF, 0.0)
    start, tail, active = splat(0.0), splat(1.0), active & (extent > 0.0) & (result == 0.0)
    for _ in range(_MOST_PANELS):
        if not any_lane(active):
            break
        before = start < outcome
        end = minimum(start + smooth_length(frame.distance + start, shape), where(before, outcome, extent))
        end = where(before & (tail < _NEGLIGIBLE), outcome, end)
        width, panel = end - start, splat(0.0)
        for node, weight in _RULE:
            x = fma(node, width, start)
            rest = fma(1.0 - node, width, extent - end) if truncated else splat(INF)
            beyond = mass(frame.distance + x, rest, shape)
            tail = exp(log_height + log_fall(frame.distance, x, shape) + log(beyond))
            value = where(before, 1.0 - tail, tail)
            panel = fma(weight * x if order else weight, value * value if power == 2.0 else value, panel)
        result, start = where(active, fma(panel, width, result), result), end
        reached = frame.distance + end
        left_over = (tail * tail if power == 2.0 else tail) * mills_ratio(reached, shape) / decay
        if order:
            left_over *= end + frame.distance / maximum(1.0, shape.df - 1.0)
        power_law = endless & (reached * (reached / shape.df) * _NEGLIGIBLE > 1.0)
        done = (end >= outcome) & ((left_over <= _NEGLIGIBLE * result) | power_law | (tail == 0.0))
        result = where(active & done & power_law & (tail > 0.0), result + left_over, result)
        active &= ~done & (end < extent)
    return result


@outline
def tail_integrals(
    frame: Frame, outcome: Lanes, truncated: bool, power: float, order: float, active: Mask
) -> tuple[Lanes, Lanes]:
    """The integrals to the left and to the right of the mode. `outcome` is in scales from the mode."""
    height = _log_height(frame, truncated)
    return (
        _one_side(frame, height, frame.left, maximum(0.0, -outcome), truncated, power, order, active),
        _one_side(frame, height, frame.right, maximum(0.0, outcome), truncated, power, order, active),
    )
