"""Terms shared by the families whose survival function is exp(-hazard), for a simple cumulative hazard."""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, where
from fastscore.families.location_scale import LOCATION_SCALE, log_distance
from fastscore.special.elementary import INF, LOG_2, SMALLEST_NORMAL, exp, expm1, log, log1p


@inline
def cdf(hazard: Lanes) -> Lanes:
    return 0.0 - expm1(-hazard)


@inline
def log_sf(hazard: Lanes) -> Lanes:
    return 0.0 - hazard


@inline
def log_cdf(hazard: Lanes, log_small_hazard: Lanes) -> Lanes:
    """`log_small_hazard` stands in where the hazard has underflowed."""
    return where(
        hazard > LOG_2,
        log1p(-exp(-hazard)),
        where(hazard >= SMALLEST_NORMAL, log(cdf(hazard)), log_small_hazard),
    )


@inline
def log_small_hazard(y: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """For a hazard that starts like z."""
    return where(y > loc, log_distance(y, loc, scale), -INF)


@inline
def level_hazard(level: Lanes) -> Lanes:
    """The hazard at a quantile."""
    return 0.0 - log1p(-level)


BY_HAZARD = LOCATION_SCALE.extended(cdf, log_sf, log_cdf, log_small_hazard, level_hazard)
