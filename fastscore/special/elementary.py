"""exp and log. NaN in gives NaN out, except where a docstring limits the argument."""

import math
import sys

from fastscore.compilation import inline
from fastscore.compilation.lanes import (
    POWERS,
    Bits,
    Lanes,
    as_bits,
    floor,
    fma,
    from_bits,
    maximum,
    minimum,
    polynomial,
    splat,
    sqrt,
    where,
)
from fastscore.special.coefficients import ATANH, EXP2, EXPM1

INF = math.inf
NAN = math.nan
LOG_2 = math.log(2)
LOG2_E = 1 / LOG_2
SMALLEST_NORMAL = sys.float_info.min

# log 2 in two parts. The first ends in enough zeros for its product with any exponent to be exact.
_LOG_2_HIGH = 0.6931471803691238
_LOG_2_LOW = 1.9082149292705877e-10
# Adding this rounds a number to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = 0x4338000000000000
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_ONE_BITS = 0x3FF0000000000000
_MANTISSA = (1 << 52) - 1
# exp2_negative builds a power of two this much too large, which keeps it a normal number.
_HEADROOM = 100
_SCALED_EXP2 = tuple(c * 2.0**-_HEADROOM for c in EXP2)


@inline
def to_index(x: Lanes) -> Bits:
    """The nearest integer, for |x| < 2^51. Clamp x first if it may be NaN."""
    return as_bits(x + _ROUNDER) - _ROUNDER_BITS


@inline
def from_index(index: Bits) -> Lanes:
    """An integer below 2^51 in size, as a float."""
    return from_bits(index + _ROUNDER_BITS) - _ROUNDER


@inline
def exp2_negative(x: Lanes) -> Lanes:
    """2^x for x <= 900, down into the subnormals. The cheapest exponential."""
    x = maximum(-1100.0, x)
    rounded = x + (_ROUNDER + 1023 + _HEADROOM)
    fraction = x - (rounded - (_ROUNDER + 1023 + _HEADROOM))
    return polynomial(fraction, _SCALED_EXP2) * from_bits(as_bits(rounded) << 52)


@inline
def _split_exp(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """e^x = (1 + excess) a b, where a and b are powers of two that neither overflow nor underflow."""
    x = minimum(710.0, maximum(-746.0, x))
    rounded = fma(x, LOG2_E, _ROUNDER)
    exponent = rounded - _ROUNDER
    rest = fma(exponent, -_LOG_2_LOW, fma(exponent, -_LOG_2_HIGH, x))
    biased = as_bits(rounded) - (_ROUNDER_BITS - 2 * 1023)
    half = biased >> 1
    return rest * polynomial(rest, EXPM1), from_bits(half << 52), from_bits((biased - half) << 52)


@inline
def exp(x: Lanes) -> Lanes:
    """e^x."""
    excess, a, b = _split_exp(x)
    return (1.0 + excess) * a * b


@inline
def expm1(x: Lanes) -> Lanes:
    """e^x - 1, accurate also near 0."""
    excess, a, b = _split_exp(x)
    return where(x > 40.0, (1.0 + excess) * a * b, fma(excess, a * b, a * b - 1.0))


@inline
def _split_log(x: Lanes) -> tuple[Lanes, Lanes]:
    """x = 2^exponent (1 + rest), with 1 + rest between sqrt(1/2) and sqrt(2)."""
    bits = as_bits(x) + (_ONE_BITS - _SQRT_HALF_BITS)
    exponent = from_bits((bits >> 52) | _ROUNDER_BITS) - (_ROUNDER + 1023)
    return exponent, from_bits((bits & _MANTISSA) + _SQRT_HALF_BITS) - 1.0


@inline
def _join_log(exponent: Lanes, rest: Lanes) -> Lanes:
    s = rest / (2.0 + rest)
    square = s * s
    # log(1 + rest) = 2 atanh(s), and 2 s = rest - s rest keeps the leading term exact.
    return fma(exponent, LOG_2, fma(s, fma(square, polynomial(square, ATANH), -rest), rest))


@inline
def log_unchecked(x: Lanes) -> Lanes:
    """log x for a finite x of at least SMALLEST_NORMAL."""
    exponent, rest = _split_log(x)
    return _join_log(exponent, rest)


@inline
def log1p_unchecked(x: Lanes) -> Lanes:
    """log(1 + x) for a finite x > -1."""
    exponent, rest = _split_log(1.0 + x)
    return _join_log(exponent, where(exponent == 0.0, x, rest))


@inline
def _log_limits(x: Lanes, inside: Lanes) -> Lanes:
    return where(x > 0.0, where(x < INF, inside, INF), where(x == 0.0, -INF, NAN))


@inline
def log(x: Lanes) -> Lanes:
    """The natural log."""
    subnormal = x < SMALLEST_NORMAL
    exponent, rest = _split_log(where(subnormal, x * 2.0**60, x))
    return _log_limits(x, _join_log(exponent - where(subnormal, 60.0, 0.0), rest))


@inline
def log1p(x: Lanes) -> Lanes:
    """log(1 + x), accurate also near 0."""
    return _log_limits(1.0 + x, log1p_unchecked(x))


@inline
def softplus(x: Lanes) -> Lanes:
    """log(1 + e^x)."""
    return maximum(0.0, x) + log1p_unchecked(exp(-abs(x)))


@inline
def sqrt_by_products(x: Lanes) -> Lanes:
    """The root to 2 ulps without the divider, so that it can run beside `sqrt`. x is 0 or normal and finite.

    Halving the exponent guesses 1/sqrt(x) within 3.5%. Two steps of the series of (1 - r)^(-1/2) refine it.
    """
    inverse = from_bits(0x5FE6EB50C7B537A9 - (as_bits(x) >> 1))
    inverse *= polynomial(fma(-x * inverse, inverse, 1.0), (1.0, 1 / 2, 3 / 8, 5 / 16))
    root = x * inverse
    rest = fma(-root, inverse, 1.0)
    return fma(root * rest, polynomial(rest, (1 / 2, 3 / 8, 5 / 16)), root)


@inline
def power(x: Lanes, exponent: Lanes) -> Lanes:
    """x^exponent. A negative x has only whole powers. The relative error grows with |exponent log x|."""
    size = where((exponent == 0.0) | (abs(x) == 1.0), 1.0, exp(exponent * log(abs(x))))
    is_even = floor(0.5 * exponent) == 0.5 * exponent
    return where(x < 0.0, where(floor(exponent) == exponent, where(is_even, size, -size), NAN), size)


@inline
def _power_of_number(x: Lanes, exponent: float) -> Lanes:
    """Where the exponent is a constant, only one branch is compiled, and a whole one becomes products."""
    if exponent == 0.5:
        return sqrt(x)
    if not (abs(exponent) <= 64 and exponent == int(exponent)):
        return power(x, exponent)
    result, rest = splat(1.0), abs(int(exponent))
    while rest:
        result, x, rest = result * x if rest & 1 else result, x * x, rest >> 1
    return result if exponent >= 0 else 1.0 / result


POWERS.update({True: power, False: _power_of_number})
