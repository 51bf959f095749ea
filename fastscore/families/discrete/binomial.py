from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, maximum, minimum, where
from fastscore.families.discrete.beta_counts import gini_shares, log_factor, side_and_ratio
from fastscore.families.discrete.counts import Cut, Jump, Law, count_formulas
from fastscore.families.domains import COUNT, PROBABILITY
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Values, parameter
from fastscore.special.compensated import exact_product
from fastscore.special.elementary import SMALLEST_NORMAL, log, log1p, log_unchecked


@inline
def law(n: Lanes, p: Lanes) -> Law:
    return n, p


@inline
def mean(n: Lanes, p: Lanes) -> Lanes:
    return n * p


@inline
def error(y: Lanes, n: Lanes, p: Lanes) -> Lanes:
    """y - n p. For a huge n, or p near 1, the product's rounding is not small beside the spread."""
    product, lost = exact_product(n, p)
    return (y - product) - lost


@inline
def cut(inner_count: Lanes, shift: Lanes, law: Law) -> Cut:
    """P(X >= k) = I_p(k, n - k + 1)."""
    n, p = law
    offset = (p - shift) - error(inner_count, n, p)
    return inner_count + shift, (n - inner_count) + (1.0 - shift), p, 1.0 - p, offset


@inline
def log_mass(count: Lanes, log_factor: Lanes, law: Law) -> Lanes:
    n, p = law
    inner = log_factor - log_unchecked(maximum(SMALLEST_NORMAL, count * (1.0 - p)))
    outer = n * where(count == 0.0, log1p(-p), log(p))
    return where(n == 0.0, 0.0, where((count == 0.0) | (count == n), outer, inner))


@inline
def variance(n: Lanes, p: Lanes) -> Lanes:
    return n * p * (1.0 - p)


@inline
def lean(p: Lanes) -> Lanes:
    return 1.0 - 2.0 * p


@inline
def deficit(count: Lanes, n: Lanes, p: Lanes, jump: Jump) -> Lanes:
    return (n - maximum(0.0, count)) * p * jump.mass


@inline
def edge(n: Lanes, p: Lanes) -> Lanes:
    return where(p > 0.5, n, 0.0)


@inline
def gini(n: Lanes, p: Lanes) -> tuple[Lanes, Lanes]:
    rarer = minimum(p, 1.0 - p)
    share, rest = gini_shares(n, -2.0 * log1p(-2.0 * rarer))
    return n * rarer * share, n * rarer * rest


class Binomial(Forecast):
    """The number of successes in `n` independent trials, each with probability `p`.

    With k = floor(y), F the CDF, f the mass and q = 1 - p,

        CRPS = (y - n p) (2 F(k) - 1) + 2 (n - k) p f(k) - n p q 2F1(1 - n, 1/2; 2; 4 p q).

    Args:
        n: the number of trials, a whole number.
        p: the probability of a success in each.

    Examples:
        >>> import fastscore as fs
        >>> fs.Binomial(n=10, p=[0.2, 0.5]).mean().round(2)
        array([2., 5.])
    """

    n: Values = parameter(COUNT)
    p: Values = parameter(PROBABILITY)

    discrete = True
    formulas = count_formulas(cut, log_factor, side_and_ratio, log_mass).extended(
        law, mean, error, variance, lean, deficit, edge, gini, top="n"
    )
