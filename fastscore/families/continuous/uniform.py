from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, fma, maximum, minimum, where
from fastscore.families.domains import FINITE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Rule, term
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, log, log1p


@inline
def is_ordered(lower: Lanes, upper: Lanes) -> Mask:
    return lower <= upper


@inline
def shrink(lower: Lanes, upper: Lanes) -> Lanes:
    """The factor on all lengths below: they are halved where the width would overflow."""
    return where(upper - lower < INF, 1.0, 0.5)


@inline
def span(lower: Lanes, upper: Lanes, shrink: Lanes) -> Lanes:
    return upper * shrink - lower * shrink


@inline
def nearest(y: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    return minimum(upper, maximum(lower, y))


@inline
def below(nearest: Lanes, lower: Lanes, shrink: Lanes) -> Lanes:
    return span(lower, nearest, shrink)


@inline
def above(nearest: Lanes, upper: Lanes, shrink: Lanes) -> Lanes:
    return span(nearest, upper, shrink)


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
    """Measured from the nearer end, so that levels 0 and 1 give the ends exactly."""
    low = level < 0.5
    return fma(where(low, level, level - 1.0) / shrink, span, where(low, lower, upper))


class Uniform(Forecast):
    """The uniform distribution from `lower` to `upper`.

    With c the point of the range nearest to y, CRPS = |y - c| + (upper - lower) (1/3 - F(y) (1 - F(y)))
    (Jordan, Krueger and Lerch 2019).
    """

    lower: Values = parameter(FINITE)
    upper: Values = parameter(FINITE)

    formulas = LOCATION_SCALE.extended(
        *(shrink, span, nearest, below, above, crps, cdf, log_cdf, log_sf, logpdf, quantile),
        loc="lower",
        scale="span",
        standard_variance=1 / 12,
        mean=term("quantile", level=0.5),
        rules=[Rule(is_ordered, "lower must be at most upper", shows=("lower", "upper"))],
    )
