from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, maximum, minimum, where
from fastscore.families.domains import PROBABILITY, Domain
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formulas, term
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, log, log1p


@inline
def brier(y: Lanes, p: Lanes) -> Lanes:
    return (p - y) * (p - y)


@inline
def logpdf(y: Lanes, p: Lanes) -> Lanes:
    # One log serves both outcomes: what rounding took from 1 - p is put back to first order.
    no = 1.0 - p
    lost = where((y == 0.0) & (p < 0.5), (1.0 - no) - p, 0.0)
    return log(where(y == 1.0, p, where(y == 0.0, no, 0.0))) + lost


@inline
def passed(y: Lanes) -> tuple[Mask, Mask]:
    """Whether the outcomes 0 and 1 count as below y."""
    return y >= 0.0, y >= 1.0


@inline
def strictly_passed(y: Lanes) -> tuple[Mask, Mask]:
    return y > 0.0, y > 1.0


@inline
def cdf(passed: tuple[Mask, Mask], p: Lanes) -> Lanes:
    return where(passed[1], 1.0, where(passed[0], 1.0 - p, 0.0))


@inline
def log_cdf(passed: tuple[Mask, Mask], p: Lanes) -> Lanes:
    return where(passed[1], 0.0, where(passed[0], log1p(-p), -INF))


@inline
def log_sf(passed: tuple[Mask, Mask], p: Lanes) -> Lanes:
    return where(passed[1], -INF, where(passed[0], log(p), 0.0))


@inline
def quantile(level: Lanes, p: Lanes) -> Lanes:
    return where((level > 1.0 - p) | (p == 1.0) | ((level == 1.0) & (p > 0.0)), 1.0, 0.0)


@inline
def variance(p: Lanes) -> Lanes:
    return p * (1.0 - p)


@inline
def shortfall(level: Lanes, tail_side: Lanes, tail_mass: Lanes, p: Lanes) -> Lanes:
    ones = where(p > 0.5, level - (1.0 - p), p - (1.0 - level))
    return where(tail_side > 0.0, minimum(p, tail_mass), maximum(0.0, ones)) / tail_mass


class Bernoulli(Forecast):
    """An event that happens (y = 1) with probability `p`, or does not (y = 0).

    The Brier score is (p - y)^2 (Brier 1950, who counted both outcomes and so doubled it).
    The CRPS and the ranked probability score are the same number.

    Args:
        p: the probability of the event.

    Examples:
        >>> import fastscore as fs
        >>> fs.brier([1, 0], fs.Bernoulli(p=[0.8, 0.1])).round(2)
        array([0.04, 0.01])
    """

    p: Values = parameter(PROBABILITY)

    outcomes = Domain(0.0, 1.0, "0 or 1", whole=True)
    discrete = True
    formulas = Formulas(
        *(brier, logpdf, passed, cdf, log_cdf, log_sf, quantile, variance, shortfall),
        crps="brier",
        rps="brier",
        mean="p",
        cdf_left=term("cdf", passed=strictly_passed),
        log_cdf_left=term("log_cdf", passed=strictly_passed),
        log_sf_left=term("log_sf", passed=strictly_passed),
    )
