from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, minimum, where
from fastscore.families.continuous.ranges import RANGE, placed
from fastscore.families.domains import FINITE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, log, log1p


@inline
def crps(y: Lanes, nearest: Lanes, below: Lanes, span: Lanes, shrink: Lanes) -> Lanes:
    share = minimum(below / span, 1.0)  # 1 for the 0/0 of an atom
    return fma(span, fma(share, share - 1.0, 1 / 3) * fma(-2.0, shrink, 3.0), abs(y - nearest))


@inline
def cdf(y: Lanes, lower: Lanes, below: Lanes, span: Lanes) -> Lanes:
    return where(y < lower, 0.0, minimum(below / span, 1.0))


@inline
def _log_share(part: Lanes, rest: Lanes, span: Lanes) -> Lanes:
    return where(part > rest, log1p(-rest / span), log(part) - log(span))


@inline
def log_cdf(y: Lanes, upper: Lanes, below: Lanes, above: Lanes, span: Lanes) -> Lanes:
    return where(span > 0.0, _log_share(below, above, span), where(y < upper, -INF, 0.0))


@inline
def log_sf(y: Lanes, upper: Lanes, below: Lanes, above: Lanes, span: Lanes) -> Lanes:
    return where(span > 0.0, _log_share(above, below, span), where(y < upper, 0.0, -INF))


@inline
def logpdf(y: Lanes, nearest: Lanes, span: Lanes, shrink: Lanes) -> Lanes:
    return where(y == nearest, where(span > 0.0, log(shrink) - log(span), 0.0), -INF)


@inline
def quantile(level: Lanes, lower: Lanes, upper: Lanes, span: Lanes, shrink: Lanes) -> Lanes:
    return placed(level, 1.0 - level, lower, upper, span, shrink)


@inline
def shortfall(quantile: Lanes, tail_side: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    return 0.5 * quantile + 0.5 * where(tail_side > 0.0, upper, lower)


class Uniform(Forecast):
    """The uniform distribution from `lower` to `upper`.

    With c the point of the range nearest to y, CRPS = |y - c| + (upper - lower) (1/3 - F(y) (1 - F(y)))
    (Jordan, Krueger and Lerch 2019).

    Args:
        lower, upper: the ends, which are both included. Equal ends give an atom.

    Examples:
        >>> import fastscore as fs
        >>> fs.crps([0, 3], fs.Uniform(lower=0, upper=6)).round(2)
        array([2. , 0.5])
    """

    lower: Values = parameter(FINITE)
    upper: Values = parameter(FINITE)

    formulas = RANGE.extended(
        *(crps, cdf, log_cdf, log_sf, logpdf, quantile, shortfall),
        standard_variance=1 / 12,
        mean=term("quantile", level=0.5),
    )
