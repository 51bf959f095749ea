"""Terms shared by the families of the form exp(loclog + scalelog Z). Scalelog 0 is an atom."""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, all_lanes, any_lane, fma, maximum, where
from fastscore.families.formulas import Formulas
from fastscore.special.compensated import log_minus
from fastscore.special.elementary import INF, SMALLEST_NORMAL, exp, log, log_unchecked

# Where scalelog is less than this share of loclog, the rounding of log y shows in z.
_RESOLVED = 2e-4


@inline
def log_y(y: Lanes) -> Lanes:
    return log_unchecked(y) if all_lanes((y >= SMALLEST_NORMAL) & (y < INF)) else log(maximum(y, 0.0))


@inline
def log_offset(y: Lanes, log_y: Lanes, loclog: Lanes, scalelog: Lanes) -> Lanes:
    offset = log_y - loclog
    blurred = scalelog < _RESOLVED * abs(loclog)
    if any_lane(blurred):
        offset = where(blurred & (abs(offset) < 0.2), log_minus(y, loclog), offset)
    return offset


@inline
def z(y: Lanes, log_offset: Lanes, loclog: Lanes, scalelog: Lanes) -> Lanes:
    standardized = log_offset / scalelog
    if any_lane(scalelog == 0.0):
        standardized = where(scalelog == 0.0, where(y < exp(loclog), -INF, INF), standardized)
    return standardized


@inline
def atom(y: Lanes, loclog: Lanes, scalelog: Lanes) -> Mask:
    point = scalelog == 0.0
    return point & (y == exp(loclog)) & (y < INF) if any_lane(point) else point


@inline
def logpdf(y: Lanes, log_y: Lanes, scalelog: Lanes, atom: Mask, standard_logpdf: Lanes) -> Lanes:
    return where(
        (y > 0.0) & (scalelog > 0.0), standard_logpdf - log_y - log(scalelog), where(atom, 0.0, -INF)
    )


@inline
def quantile(loclog: Lanes, scalelog: Lanes, standard_quantile: Lanes) -> Lanes:
    return exp(where(scalelog == 0.0, loclog, fma(scalelog, standard_quantile, loclog)))


def on_log_scale(standard: Formulas) -> Formulas:
    """The formulas of exp(loclog + scalelog Z), but for its CRPS, moments and shortfall."""
    return standard.extended(log_y, log_offset, z, atom, logpdf, quantile)
