"""The entire exponential integral Ein (DLMF 6.2.3), generalised to any order above -1."""

from fastscore.compilation import outline
from fastscore.compilation.lanes import Lanes, any_lane, fma, where
from fastscore.special.elementary import exp

# Beyond this point e^-t is lost beside 1, and callers need no series.
EIN_REACH = 40.0
_MAX_TERMS = 120


@outline
def scaled_ein(order: Lanes, t: Lanes) -> Lanes:
    """t^-order times the integral of (1 - e^-s) s^(order - 1) from 0 to t; 0 past EIN_REACH.

    This is (1 - e^-t M(1, order + 1, t))/order, with Kummer's M. Taking the difference term by term leaves
    a series of positive terms, which has no pole at order 0.
    """
    t = where(t <= EIN_REACH, t, 0.0)
    poisson, term, total = exp(-t), 0.0, 0.0
    for start in range(1, _MAX_TERMS, 4):
        for n in range(start, start + 4):
            poisson *= t * (1.0 / n)
            term = fma(term, t, poisson) * (1.0 / (order + n))
            total += term
        # Such terms no longer change a total, so a row does not feel how long its neighbours take.
        if not any_lane(term > 2.0**-55 * total):
            break
    return total
