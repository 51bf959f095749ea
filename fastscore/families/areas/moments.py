"""The CRPS and the moments. Each closed form also sums its terms' sizes, and so knows when it has cancelled.

The interval is first mirrored to lean to the right, which makes the tails that matter the small ones.
"""

from typing import NamedTuple

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, minimum, splat, where
from fastscore.families.areas.frame import Frame, clipped, in_scales
from fastscore.families.areas.quadrature import tail_integrals
from fastscore.families.areas.shapes import Integrals, integrals, second_moment
from fastscore.special.elementary import INF

# The terms are right to about 1e-15, so a result this much smaller than them is still right to 2e-11.
_MOST_CANCELLATION = 2e4


class Ends(NamedTuple):
    """The standardized bounds after mirroring, with far >= |near|, and the integrals at their sizes."""

    sign: Lanes
    near: Lanes
    far: Lanes
    at_near: Integrals
    at_far: Integrals


@inline
def ends(frame: Frame) -> Ends:
    mirrored = frame.left > frame.right
    near = frame.distance - where(mirrored, frame.right, frame.left)
    far = frame.distance + where(mirrored, frame.left, frame.right)
    at_near = integrals(abs(near), frame.shape, True)
    nothing = 0.0 * at_near.spread
    at_far = Integrals(nothing, nothing, nothing, at_near.spread)
    if any_lane(far < INF):
        at_far = integrals(far, frame.shape, True)
    return Ends(where(mirrored, -1.0, 1.0), near, far, at_near, at_far)


@inline
def signed_tail(z: Lanes, at: Integrals) -> Lanes:
    return where(z < 0.0, 1.0 - at.tail, at.tail)


@inline
def _overhang(z: Lanes, at: Integrals) -> Lanes:
    """The integral of S beyond |z|."""
    return where(at.tail > 0.0, fma(-abs(z), at.tail, at.moment), at.moment)


@inline
def _squares(z: Lanes, at: Integrals) -> Lanes:
    """The integral of S^2 beyond |z|."""
    return fma(at.tail, at.moment + _overhang(z, at), -at.pair)


@inline
def _is_doubtful(value: Lanes, size: Lanes, ends: Ends, frame: Frame) -> Mask:
    # A far tail is an exponential, which magnifies the rounding of its argument.
    size = where(signed_tail(ends.near, ends.at_near) < 1e-9, 50.0 * size, size)
    return frame.spread_out & ~((size <= fma(_MOST_CANCELLATION, value, 1e-300)) & (value < INF))


@inline
def _truncated_mass(ends: Ends) -> tuple[Lanes, Lanes]:
    """One over the base's probability between the bounds, and the cancellation in that probability."""
    near, far = signed_tail(ends.near, ends.at_near), ends.at_far.tail
    inverse = where(near > 1e-140, 1.0 / (near - far), INF)  # its square must not overflow
    return inverse, (near + far) * abs(inverse)


@inline
def _truncated_crps(z: Lanes, at: Integrals, ends: Ends) -> tuple[Lanes, Lanes]:
    (inverse, cancellation), near, far = _truncated_mass(ends), ends.at_near, ends.at_far
    near_pair = where(ends.near < 0.0, near.spread - near.pair, near.pair)
    balance = (signed_tail(ends.near, near) + far.tail - 2.0 * signed_tail(z, at)) * inverse
    moment, pair = 2.0 * at.moment * inverse, (near_pair - far.pair) * inverse * inverse
    size = cancellation * (abs(z) + abs(moment) + abs(pair)) + near_pair * inverse * inverse
    return fma(z, balance, moment - pair), 2.0 * size


@inline
def _censored_crps(z: Lanes, inside: Lanes, at: Integrals, ends: Ends) -> tuple[Lanes, Lanes]:
    near, far = ends.at_near, ends.at_far
    near_squares, far_squares = _squares(ends.near, near), _squares(ends.far, far)
    around = fma(2.0, _overhang(z, at), abs(z)) - near.spread - near_squares
    beyond = fma(-2.0, _overhang(ends.near, near) - _overhang(z, at), inside) + near_squares
    size = where(inside > 0.0, 8.0 * near.moment, 0.0) + 8.0 * near.moment * near.tail
    straddles = ends.near < 0.0
    return where(straddles, around, beyond) - far_squares, where(straddles, 4.0 * near.spread, size)


@inline
def crps(y: Lanes, lower: Lanes, upper: Lanes, frame: Frame, ends: Ends, truncated: bool) -> Lanes:
    nearest = clipped(y, lower, upper)
    outcome = in_scales(nearest, frame.mode, frame.scale)
    z = fma(ends.sign, outcome, frame.distance)
    at = integrals(abs(z), frame.shape, False)
    value, size = _truncated_crps(z, at, ends) if truncated else _censored_crps(z, abs(outcome), at, ends)
    ordinary = frame.spread_out & (abs(outcome) < INF)
    doubtful = _is_doubtful(value, size, ends, frame) & ordinary
    if any_lane(doubtful):
        left, right = tail_integrals(frame, outcome, truncated, 2.0, 0.0, doubtful)
        value = where(doubtful, left + right, value)
    return where(ordinary, fma(frame.scale, abs(value), abs(y - nearest)), abs(y - frame.mode))


@inline
def shift(frame: Frame, ends: Ends, truncated: bool) -> Lanes:
    """From the mode to the mean, in scales."""
    near, far = ends.at_near, ends.at_far
    if truncated:
        inverse, cancellation = _truncated_mass(ends)
        shift = fma(near.moment - far.moment, inverse, -frame.distance)
        size = fma(near.moment + far.moment, abs(inverse), cancellation * abs(shift + frame.distance))
    else:
        shift, size = _overhang(ends.near, near) - _overhang(ends.far, far), 4.0 * near.moment
    yardstick = where(frame.distance > 0.0, shift, minimum(1.0, frame.left + frame.right))
    doubtful, shift = _is_doubtful(yardstick, size, ends, frame), ends.sign * shift
    if any_lane(doubtful):
        left, right = tail_integrals(frame, splat(0.0), truncated, 1.0, 0.0, doubtful)
        shift = where(doubtful, right - left, shift)
    return where(frame.spread_out, shift, 0.0)


@inline
def mean(frame: Frame, shift: Lanes) -> Lanes:
    return fma(frame.scale, shift, frame.mode)


@inline
def _truncated_square(ends: Ends, frame: Frame, near: Lanes, far: Lanes, half: Lanes) -> tuple[Lanes, Lanes]:
    (inverse, cancellation), distance = _truncated_mass(ends), frame.distance
    near = where(ends.near < 0.0, 2.0 * half - near, near)
    cross = 2.0 * distance * (ends.at_near.moment - ends.at_far.moment)
    value = fma((near - far) - cross, inverse, distance * distance)
    return value, fma(4.0 * near, abs(inverse), cancellation * fma(distance, distance, abs(value)))


@inline
def _censored_square(ends: Ends, frame: Frame, near: Lanes, far: Lanes, half: Lanes) -> tuple[Lanes, Lanes]:
    start, at_near, at_far = frame.distance, ends.at_near, ends.at_far
    far_atom = where(at_far.tail > 0.0, ends.far * (ends.far - 2.0 * start) * at_far.tail, 0.0)
    near_atom = where(at_near.tail > 0.0, ends.near * ends.near * at_near.tail, 0.0)
    inner = where(ends.near < 0.0, 2.0 * half - near, fma(-2.0 * start, at_near.moment - at_far.moment, near))
    return (inner + near_atom) + (far_atom - far), 4.0 * where(ends.near < 0.0, half, near)


@inline
def variance(frame: Frame, ends: Ends, truncated: bool, shift: Lanes) -> Lanes:
    """From the mean square about the mode, which is at most four times the variance."""
    shape, zero = frame.shape, splat(0.0)
    near, far = (
        second_moment(abs(ends.near), ends.at_near, shape),
        second_moment(ends.far, ends.at_far, shape),
    )
    half = second_moment(zero, Integrals(splat(0.5), zero, zero, zero), shape)
    if truncated:
        square, size = _truncated_square(ends, frame, near, far, half)
    else:
        square, size = _censored_square(ends, frame, near, far, half)
    doubtful = _is_doubtful(square, 4.0 * size, ends, frame)
    if any_lane(doubtful):
        left, right = tail_integrals(frame, zero, truncated, 1.0, 1.0, doubtful)
        square = where(doubtful, 2.0 * (left + right), square)
    result = frame.scale * (frame.scale * where(abs(shift) == INF, INF, fma(-shift, shift, square)))
    return where(frame.spread_out, result, 0.0)
