"""Sums and products with their rounding errors, for differences that would cancel (Dekker 1971)."""

import math
from decimal import Context, Decimal

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, as_bits, floor, fma, from_bits, splat
from fastscore.special.elementary import LOG2_E, LOG_2, exp2_negative, log1p

_LOG_2_REST = float(Context(prec=50).ln(2) - Decimal(LOG_2))
_EXP_DEGREE = 20  # leaves 1e-29 within log(2)/2, and 20! is still exact as a double
_EXP_COEFFICIENTS = tuple(float(math.perm(_EXP_DEGREE, k)) for k in range(1, _EXP_DEGREE + 1))


@inline
def exact_sum(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """a + b as rounded, and what the rounding lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@inline
def _halves(x: Lanes) -> tuple[Lanes, Lanes]:
    high = from_bits(as_bits(x) & -(1 << 27))
    return high, x - high


@inline
def exact_product(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """a b as rounded, and what the rounding lost, to 1e-31 of a b. It needs no fused multiply-add."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product = a * b
    return product, fma(a_low, b_low, fma(a_low, b_high, fma(a_high, b_low, fma(a_high, b_high, -product))))


@outline
def log_minus(x: Lanes, target: Lanes) -> Lanes:
    """log x - target to an absolute 1e-28, for the two within 1 of each other."""
    exponent = floor(fma(target, LOG2_E, 0.5))
    whole, whole_error = exact_product(exponent, splat(LOG_2))
    rest, rest_error = exact_sum(target - whole, fma(exponent, -_LOG_2_REST, -whole_error))
    # 20! e^rest by Horner's rule, with the errors carried beside it.
    value, error = splat(1.0), splat(0.0)
    for coefficient in _EXP_COEFFICIENTS:
        product, product_error = exact_product(value, rest)
        error = fma(error, rest, fma(value, rest_error, product_error))
        value, sum_error = exact_sum(product, splat(coefficient))
        error += sum_error
    half = floor(0.5 * exponent)
    reduced = x * exp2_negative(-half) * exp2_negative(half - exponent)
    scaled, scaled_error = exact_product(reduced, splat(_EXP_COEFFICIENTS[-1]))
    return log1p(((scaled - value) + (scaled_error - error)) / value)
