from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, maximum, where
from fastscore.families.continuous.gpd import standard_shortfall
from fastscore.families.continuous.half_line import RATE, scale_from_rate
from fastscore.families.continuous.hazards import BY_HAZARD
from fastscore.families.domains import NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, LOG2_E, exp2_negative


@inline
def hazard(z: Lanes) -> Lanes:
    return maximum(z, 0.0)


@inline
def crps(y: Lanes, scale: Lanes) -> Lanes:
    # An overflow of y/scale does no harm here and 0/0 becomes 0, so this skips the checks that z makes.
    return fma(scale, fma(2.0, exp2_negative(hazard(y / abs(scale)) * -LOG2_E), -1.5), abs(y))


@inline
def standard_logpdf(y: Lanes, z: Lanes) -> Lanes:
    return where(y < 0.0, -INF, -z)


class Exponential(Forecast):
    """The exponential distribution with mean `scale`. Give `scale`, or its inverse `rate`.

    CRPS = |y| + scale (1/2 - 2 F(y)) (Jordan, Krueger and Lerch 2019).

    Args:
        scale: the mean. 0 gives an atom at 0.
        rate: 1/`scale`, in its place.

    Examples:
        >>> import fastscore as fs
        >>> fs.crps([0, 1], fs.Exponential(scale=2)).round(3)
        array([1.   , 0.426])
    """

    scale: Values = parameter(NON_NEGATIVE, default=None)
    rate: Values = parameter(RATE, default=None)

    one_of = ("scale", "rate")
    formulas = BY_HAZARD.extended(
        *(hazard, crps, standard_logpdf),
        loc=0.0,
        scale=scale_from_rate,
        standard_quantile="level_hazard",
        standard_shortfall=term(standard_shortfall, shape=0.0),
        standard_variance=1.0,
        mean="scale",
    )
