"""The standard normal distribution. Its tail is erfc(z/sqrt(2))/2."""

import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    all_lanes,
    any_lane,
    as_bits,
    copysign,
    fma,
    maximum,
    minimum,
    polynomial,
    sqrt,
    stay_a_call,
    where,
)
from fastscore.special.coefficients import (
    NORMAL_BODY_P,
    NORMAL_BODY_Q,
    NORMAL_CENTRE_P,
    NORMAL_CENTRE_Q,
    NORMAL_EXCESS_P,
    NORMAL_EXCESS_Q,
    NORMAL_TAIL_P,
    NORMAL_TAIL_Q,
)
from fastscore.special.elementary import INF, LOG2_E, exp2_negative, log, log1p, log_unchecked

SQRT_2PI = math.sqrt(2 * math.pi)
LOG_SQRT_2PI = math.log(SQRT_2PI)
_CENTRE = 7 / 16  # the reach of NORMAL_CENTRE


@inline
def bell(z: Lanes) -> Lanes:
    """exp(-z^2/2)."""
    return exp2_negative(z * z * (-0.5 * LOG2_E))


@inline
def scaled_tail_fraction(z: Lanes) -> tuple[Lanes, Lanes]:
    """The numerator and denominator of `scaled_tail`, for 0 <= z <= 1e30."""
    return polynomial(z, NORMAL_TAIL_P), polynomial(z, NORMAL_TAIL_Q)


@inline
def scaled_tail(z: Lanes) -> Lanes:
    """Phi(-z) exp(z^2/2) for 0 <= z <= 1e30, and its value at 1e30 beyond."""
    above, below = scaled_tail_fraction(minimum(1e30, z))
    return above / below


@inline
def _sixteenth_power(x: Lanes, above: tuple[float, ...], below: tuple[float, ...]) -> Lanes:
    """A high root of a bell-shaped tail is nearly rational, and four squarings are cheaper than an exp."""
    power = polynomial(x, above) / polynomial(x, below)
    for _ in range(4):
        power *= power
    return power


@outline
def _far_tail(z: Lanes) -> Lanes:
    stay_a_call()
    return scaled_tail(abs(z)) * bell(z)


@inline
def normal_cdf(z: Lanes) -> Lanes:
    """Phi(z), the CDF of the standard normal."""
    tail = 0.5 * _sixteenth_power(abs(z), NORMAL_BODY_P, NORMAL_BODY_Q)
    if not all_lanes(abs(z) <= 5.0):
        tail = where(abs(z) <= 5.0, tail, _far_tail(z))
    return where(as_bits(z) < 0, tail, 1.0 - tail)


@inline
def normal_log_cdf(z: Lanes) -> Lanes:
    """log Phi(z), which stays finite where Phi(z) underflows."""
    scaled = scaled_tail(abs(z))
    return where(z > 0.0, log1p(-bell(z) * scaled), fma(-0.5 * z, z, log_unchecked(scaled)))


@inline
def normal_excess(z: Lanes) -> Lanes:
    """E|Z - z| - |z|, to an absolute 5e-15."""
    return 2 / SQRT_2PI * _sixteenth_power(minimum(8.25, abs(z)), NORMAL_EXCESS_P, NORMAL_EXCESS_Q)


@inline
def normal_tail_mean(z: Lanes) -> Lanes:
    """E[Z | Z > |z|]."""
    return (1 / SQRT_2PI) / scaled_tail(abs(z))


@outline
def normal_tail_quantile(log_tail: Lanes) -> Lanes:
    """The z >= 0 with log Phi(-z) = `log_tail`, which is at most log(1/2), to an absolute 1e-15 near 0."""
    square = -2.0 * log_tail
    z = sqrt(maximum(0.0, square - log_unchecked(fma(2 * math.pi, square, -5.0))))
    start = z
    for _ in range(3):  # Halley's method, which triples the digits
        scaled = scaled_tail(z)
        hazard = (1 / SQRT_2PI) / scaled
        step = (fma(-0.5 * z, z, log_unchecked(scaled)) - log_tail) / hazard
        z += step / fma(0.5 * step, hazard - z, 1.0)
    # Far out the start is exact, and the steps are all rounding.
    return where(log_tail < -1e9, where(square > 1e300, math.sqrt(2) * sqrt(-log_tail), start), z)


@inline
def normal_quantile(level: Lanes) -> Lanes:
    """The z at which Phi(z) = `level`."""
    offset = level - 0.5
    gap = fma(-offset, offset, _CENTRE**2)
    z = offset * polynomial(gap, NORMAL_CENTRE_P) / polynomial(gap, NORMAL_CENTRE_Q)
    if any_lane(gap < 0.0):
        tail = minimum(level, 1.0 - level)
        z = where(gap < 0.0, copysign(where(tail > 0.0, normal_tail_quantile(log(tail)), INF), offset), z)
    return z
