from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, fma, maximum, minimum, sqrt, where
from fastscore.families.discrete import counts
from fastscore.families.discrete.beta_counts import gini_shares, log_factor, side_and_ratio
from fastscore.families.discrete.counts import Cut, Jump, Law, count_formulas
from fastscore.families.domains import NON_NEGATIVE, POSITIVE_OR_INFINITE, SMALLEST
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, log1p, log_unchecked
from fastscore.special.gamma import log_quotient
from fastscore.special.incomplete_beta import incomplete_beta
from fastscore.special.tails import upper_tail

# As good as infinite, yet too small to make a sum overflow.
_POISSON_SIZE = 1e290
# Under this size the score can be so far below the mean that the usual formula cancels.
_TINY_SIZE = 2.0**-7


@inline
def law(mean: Lanes, size: Lanes) -> Law:
    return mean, minimum(_POISSON_SIZE, size)


@inline
def cut(inner_count: Lanes, shift: Lanes, law: Law) -> Cut:
    """P(X >= k) = I_x(k, size), with x = mean/(mean + size)."""
    mean, size = law
    return inner_count + shift, size, mean, size, size / (mean + size) * ((mean - inner_count) - shift)


@inline
def _log1p_quotient(x: Lanes, y: Lanes) -> Lanes:
    """log(1 + x/y), also where x/y overflows."""
    result = log1p(x / y)
    return where(result < INF, result, log_quotient(x, y)) if any_lane(result == INF) else result


@inline
def log_mass(count: Lanes, log_factor: Lanes, law: Law) -> Lanes:
    mean, size = law
    at_zero = where(mean < 1e-17 * size, mean, size * _log1p_quotient(mean, size))
    return where(count == 0.0, -at_zero, log_factor - log_unchecked(count))


@inline
def variance(mean: Lanes, size: Lanes) -> Lanes:
    return fma(mean, mean / size, mean)


@inline
def std(mean: Lanes, size: Lanes) -> Lanes:
    return sqrt(mean) * sqrt(1.0 + mean / size)


@inline
def lean(mean: Lanes, size: Lanes) -> Lanes:
    return fma(2.0, mean / size, 1.0)


@inline
def deficit(count: Lanes, law: Law, jump: Jump) -> Lanes:
    return law[0] * (jump.mass + count * jump.mass / law[1])


@inline
def gini(mean: Lanes, size: Lanes) -> tuple[Lanes, Lanes]:
    size = minimum(minimum(_POISSON_SIZE, 1e18 * maximum(1.0, mean)), size)  # so mean/size does not underflow
    share, rest = gini_shares(size, 2.0 * _log1p_quotient(mean, maximum(SMALLEST, 0.5 * size)))
    return mean * share, mean * rest


@outline
def _mean_share(cut: Cut) -> Lanes:
    """E[X; X <= k]/mean, which is P(X < k) for a size larger by 1 and the same odds."""
    k, size, mean, _, offset = cut
    return upper_tail(incomplete_beta(k, size + 1.0, mean, size, offset + mean / (mean + size)))


@inline
def crps(y: Lanes, law: Law, cut: Cut, cdf: Lanes, gini: tuple[Lanes, Lanes], usual_crps: Lanes) -> Lanes:
    spiked = (law[1] < _TINY_SIZE) & (y >= 1.0) & (y < INF)
    if not any_lane(spiked):
        return usual_crps
    return where(spiked, fma(y, fma(2.0, cdf, -1.0), gini[1]) - law[0] * (2.0 * _mean_share(cut)), usual_crps)


class NegativeBinomial(Forecast):
    """A count with the given `mean` and the variance mean + mean^2/`size`. An infinite size is Poisson.

    With k = floor(y), F the CDF, f the mass and v the variance (Wei and Held 2014),

        CRPS = (y - mean) (2 F(k) - 1) + 2 mean (1 + k/size) f(k) - v 2F1(size + 1, 1/2; 2; -4 v/size).

    Args:
        mean: the expected count.
        size: the inverse of the dispersion, and the `n` of SciPy's `nbinom`.

    Examples:
        >>> import fastscore as fs
        >>> fs.NegativeBinomial(mean=4, size=[2, 8]).variance().round(2)
        array([12.,  6.])
    """

    mean: Values = parameter(NON_NEGATIVE)
    size: Values = parameter(POSITIVE_OR_INFINITE)

    discrete = True
    formulas = count_formulas(cut, log_factor, side_and_ratio, log_mass).extended(
        law, variance, std, lean, deficit, gini, crps, usual_crps=counts.crps
    )
