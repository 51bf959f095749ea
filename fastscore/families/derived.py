"""Formulas that follow from others. A family has each of them unless it defines its own."""

from typing import Any

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, maximum, where
from fastscore.families.formulas import Formulas, Rule, term
from fastscore.special.elementary import INF, exp, log, log1p


@inline
def log_score(logpdf: Lanes) -> Lanes:
    return 0.0 - logpdf


@inline
def pdf(logpdf: Lanes) -> Lanes:
    return exp(logpdf)


@inline
def log_cdf(cdf: Lanes) -> Lanes:
    return log(cdf)


@inline
def log_sf(cdf: Lanes) -> Lanes:
    """log P(X > y). This form serves where tails are never tiny; other families define their own."""
    return log1p(-cdf)


@inline
def difference(a: Lanes, b: Lanes) -> Lanes:
    """a - b, where equal infinities are 0 apart."""
    return where(a == b, 0.0, a - b)


@inline
def squared_error(y: Lanes, mean: Lanes) -> Lanes:
    return difference(y, mean) * difference(y, mean)


@inline
def has_mean(mean: Lanes) -> Mask:
    return mean == mean


@inline
def mean_error(y: Lanes, mean: Lanes) -> Lanes:
    return difference(mean, y)


@inline
def has_variance(variance: Lanes) -> Mask:
    return variance == variance


@inline
def dss(y: Lanes, mean: Lanes, defined_variance: Lanes) -> Lanes:
    """Dawid and Sebastiani (1999)."""
    error = difference(y, mean)
    return where(defined_variance < INF, error / defined_variance * error + log(defined_variance), INF)


@inline
def has_spread(variance: Lanes) -> Mask:
    return variance > 0.0


@inline
def magnitude(y: Lanes) -> Lanes:
    return abs(y)


@inline
def distance(y: Lanes, quantile: Lanes) -> Lanes:
    return abs(difference(y, quantile))


@inline
def pinball(y: Lanes, level: Lanes, quantile: Lanes) -> Lanes:
    return where(y < quantile, 1.0 - level, level) * distance(y, quantile)


@inline
def lower_level(coverage_level: Lanes) -> Lanes:
    return 0.5 - 0.5 * coverage_level


@inline
def upper_level(coverage_level: Lanes) -> Lanes:
    return 0.5 + 0.5 * coverage_level


@inline
def coverage(y: Lanes, interval_start: Lanes, interval_end: Lanes) -> Lanes:
    return where((interval_start <= y) & (y <= interval_end), 1.0, 0.0)


@inline
def interval_score(y: Lanes, interval_start: Lanes, interval_end: Lanes, lower_level: Lanes) -> Lanes:
    """Gneiting and Raftery (2007), equation 43."""
    outside = maximum(interval_start - y, 0.0) + maximum(y - interval_end, 0.0)
    return difference(interval_end, interval_start) + outside / lower_level


DERIVED = Formulas(
    log_score,
    pdf,
    log_cdf,
    log_sf,
    squared_error,
    mean_error,
    dss,
    magnitude,
    pinball,
    lower_level,
    upper_level,
    coverage,
    interval_score,
    crossing=0.0,
    # The left limits, P(X < y) and P(X >= y), differ from these only at an atom.
    cdf_left="cdf",
    log_cdf_left="log_cdf",
    log_sf_left="log_sf",
    pit_lower="cdf_left",
    pit_upper="cdf",
    # The logs of the PIT's bounds, and of what lies above them.
    log_pit_lower="log_cdf_left",
    log_pit_upper="log_cdf",
    log_above_pit_lower="log_sf_left",
    log_above_pit_upper="log_sf",
    absolute_error=term(distance, level=0.5),
    interval_start=term("quantile", level="lower_level"),
    interval_end=term("quantile", level="upper_level"),
    width=term(difference, a="interval_end", b="interval_start"),
    # As a method, the variance is NaN where there is none. As a score, that makes the row invalid.
    defined_variance="variance",
    # Only an ensemble's scores have a bias that comes of its size.
    crps_fair="crps",
    twcrps_fair="twcrps",
    inflated_variance="defined_variance",
    on_scale="threshold",
    rules=[
        Rule(has_mean, "squared_error needs a mean, which this forecast lacks", needed_by="squared_error"),
        Rule(has_mean, "mean_error needs a mean, which this forecast lacks", needed_by="mean_error"),
        Rule(has_variance, "a score needs a variance, which this forecast lacks", (), "defined_variance"),
        Rule(has_spread, "dss needs a variance above 0", needed_by="dss"),
    ],
)

# For a family with atoms whose tails are never tiny.
LOGS_OF_CDF_LEFT: dict[str, Any] = {
    "log_cdf_left": term(log_cdf, cdf="cdf_left"),
    "log_sf_left": term(log_sf, cdf="cdf_left"),
}

# For a family whose PIT interval is wider than the jump of its CDF.
COARSE_PIT = Formulas(
    log_pit_lower=term(log_cdf, cdf="pit_lower"),
    log_pit_upper=term(log_cdf, cdf="pit_upper"),
    log_above_pit_lower=term(log_sf, cdf="pit_lower"),
    log_above_pit_upper=term(log_sf, cdf="pit_upper"),
)
