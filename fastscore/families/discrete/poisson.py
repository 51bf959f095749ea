from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, fma, minimum, polynomial, sqrt, where
from fastscore.families.discrete.counts import Cut, Jump, Law, count_formulas
from fastscore.families.domains import NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import exp, expm1, log_unchecked
from fastscore.special.gamma import log_quotient
from fastscore.special.gamma_coefficients import (
    POISSON_MATCH_P,
    POISSON_MATCH_Q,
    POISSON_SPREAD_P,
    POISSON_SPREAD_Q,
)
from fastscore.special.incomplete_gamma import gamma_log_factor, gamma_side_and_ratio


@inline
def law(mean: Lanes) -> Law:
    return (mean,)


@inline
def cut(inner_count: Lanes, shift: Lanes, law: Law) -> Cut:
    """P(X >= k) = P(k, mean)."""
    k, mean = inner_count + shift, law[0]
    return k, mean, (mean - inner_count) - shift, log_quotient(mean, k)


@inline
def log_factor(cut: Cut) -> Lanes:
    return gamma_log_factor(cut[0], cut[2], cut[3])


@inline
def side_and_ratio(cut: Cut) -> tuple[Mask, Lanes]:
    return gamma_side_and_ratio(*cut)


@inline
def log_mass(count: Lanes, log_factor: Lanes, law: Law) -> Lanes:
    return where(count == 0.0, -law[0], log_factor - log_unchecked(count))


@inline
def deficit(mean: Lanes, jump: Jump) -> Lanes:
    return mean * jump.mass


@inline
def gini(mean: Lanes) -> tuple[Lanes, Lanes]:
    """E|X - X'|/2 = mean/sqrt(1 + mean R), where R goes from 2 to pi, and the mean less that."""
    capped = minimum(1e18, mean)
    quarter = 0.25 * polynomial(capped, POISSON_SPREAD_P) / polynomial(capped, POISSON_SPREAD_Q) * mean
    root = sqrt(0.25 + quarter)
    return 0.5 * mean / root, mean * (quarter / fma(0.5, root, 0.25 + quarter))


@inline
def brier(y: Lanes, mean: Lanes, pdf: Lanes) -> Lanes:
    """1 - 2 f(y) + P(X = X'). For a nearly certain 0 that cancels, so there the squares are summed."""
    capped = minimum(1e18, mean)
    slope = polynomial(capped, POISSON_MATCH_P) / polynomial(capped, POISSON_MATCH_Q)
    first, miss = mean * exp(-mean), expm1(-mean)
    squares = miss * miss + first * first * polynomial(mean * mean, (1.0, 1 / 4, 1 / 36, 1 / 576))
    return where(
        (y == 0.0) & (mean < 1 / 16), squares, fma(-2.0, pdf, 1.0) + 1.0 / sqrt(fma(mean, slope, 1.0))
    )


class Poisson(Forecast):
    """The Poisson distribution of a count with the given `mean`.

    With k = floor(y), F the CDF, f the mass and I0, I1 the modified Bessel functions (Wei and Held 2014),

        CRPS = (y - mean) (2 F(k) - 1) + 2 mean f(k) - mean exp(-2 mean) (I0(2 mean) + I1(2 mean)).

    The Brier score, summed over all counts, is 1 - 2 f(y) + exp(-2 mean) I0(2 mean).

    Args:
        mean: the expected count, which is at least 0.

    Examples:
        >>> import fastscore as fs
        >>> fs.log_score([0, 3], fs.Poisson(mean=2)).round(3)
        array([2.   , 1.712])
    """

    mean: Values = parameter(NON_NEGATIVE)

    discrete = True
    formulas = count_formulas(cut, log_factor, side_and_ratio, log_mass).extended(
        law, deficit, gini, brier, variance="mean", lean=1.0
    )
