"""The entire exponential integral Ein (DLMF 6.2.3), generalised to any order above -1."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, fma, minimum, where
from fastscore.special.elementary import exp

# Beyond this point e^-t is lost beside 1, and callers need no series.
EIN_REACH = 40.0
_MAX_TERMS = 120
# From here on the result falls exactly as 1/order, and four such factors do not overflow.
_LARGE_ORDER = 1e30


@inline
def four_inverses(order: Lanes, n: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """1/(order + n) to 1/(order + n + 3) from one division, which would otherwise set the series' pace."""
    a, b, c, d = order + n, order + (n + 1), order + (n + 2), order + (n + 3)
    inverse = 1.0 / ((a * b) * (c * d))
    first, second = inverse * (c * d), inverse * (a * b)
    return first * b, first * a, second * d, second * c


@outline
def scaled_ein(order: Lanes, t: Lanes) -> Lanes:
    """t^-order times the integral of (1 - e^-s) s^(order - 1) from 0 to t; 0 past EIN_REACH.

    This is (1 - e^-t M(1, order + 1, t))/order, with Kummer's M. Taking the difference term by term leaves
    a series of positive terms, which has no pole at order 0.
    """
    t = where(t <= EIN_REACH, t, 0.0)
    capped = minimum(_LARGE_ORDER, order)
    poisson, term, total = exp(-t), 0.0, 0.0
    for start in range(1, _MAX_TERMS, 4):
        for offset, inverse in enumerate(four_inverses(capped, start)):
            poisson *= t * (1.0 / (start + offset))
            term = fma(term, t, poisson) * inverse
            total += term
        # Such terms no longer change a total, so a row does not feel how long its neighbours take.
        if not any_lane(term > 2.0**-55 * total):
            break
    return where(order > _LARGE_ORDER, total * _LARGE_ORDER / order, total)
