from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, where
from fastscore.families.continuous.extreme_value import exp_slope
from fastscore.families.continuous.laplace import Laplace
from fastscore.families.continuous.log_scale import on_log_scale
from fastscore.families.continuous.power_tails import Reach, crps, reach, shortfall_of
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, exp, log


@inline
def excess(scalelog: Lanes, reach: Reach) -> Lanes:
    return 1.0 / ((2.0 - scalelog) * (2.0 + scalelog)) - exp_slope(reach.rate - 1.0, reach.distance)


@inline
def mean(loclog: Lanes, scalelog: Lanes) -> Lanes:
    return where(scalelog < 1.0, exp(loclog) / ((1.0 - scalelog) * (1.0 + scalelog)), INF)


@inline
def variance(loclog: Lanes, scalelog: Lanes) -> Lanes:
    spread = exp(loclog + log(scalelog)) / fma(-scalelog, scalelog, 1.0)
    widening = fma(scalelog, scalelog, 2.0) / ((1.0 - 2.0 * scalelog) * (1.0 + 2.0 * scalelog))
    return where(scalelog < 0.5, spread * spread * widening, INF)


class LogLaplace(Forecast):
    """The distribution whose log is Laplace.

    With s = scalelog, m = exp(loclog), u = |log(y/m)|/s, and r = s above the median and -s below it
    (Jordan, Krueger and Lerch 2019),

        CRPS = |y - m| + m s (1/(4 - s^2) - (1 - e^((r - 1) u))/(1 - r)).

    This continues to every s < 2, which is where the CRPS is finite.

    Args:
        loclog: The log of the median.
        scalelog: The scale of the log. The mean is finite below 1, and the variance below 1/2.

    Examples:
        >>> import fastscore as fs
        >>> print(fs.LogLaplace(loclog=0, scalelog=0.5).cdf(2))
        0.875
    """

    loclog: Values = parameter(FINITE)
    scalelog: Values = parameter(NON_NEGATIVE)

    formulas = on_log_scale(Laplace.formulas).extended(
        reach, excess, crps, mean, variance, shortfall_of([0.5])
    )
