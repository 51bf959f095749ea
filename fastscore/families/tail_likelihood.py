"""Proper log scores for a region of outcomes (Diks, Panchenko and van Dijk 2011).

The region is region_start < y < region_end, and M is the forecast's probability of it. Everything is kept
in logs, since the tails that matter here are those where M underflows.
"""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, maximum, minimum, where
from fastscore.families.formulas import Formulas, Rule, term
from fastscore.special.elementary import INF, expm1, log, softplus


@inline
def in_region(y: Lanes, region_start: Lanes, region_end: Lanes) -> Mask:
    return ((y > region_start) | (region_start == -INF)) & ((y < region_end) | (region_end == INF))


@inline
def region_is_open(region_start: Lanes, region_end: Lanes) -> Mask:
    return region_start < region_end


@inline
def _log_difference(larger: Lanes, smaller: Lanes) -> Lanes:
    return where(larger > smaller, larger + log(-expm1(smaller - larger)), -INF)


@inline
def censored_likelihood(in_region: Mask, logpdf: Lanes, log_below: Lanes, log_above: Lanes) -> Lanes:
    """-log f(y) in the region, and -log(1 - M) outside."""
    larger, smaller = maximum(log_below, log_above), minimum(log_below, log_above)
    log_outside = where(smaller > -INF, larger + softplus(smaller - larger), larger)
    return 0.0 - where(in_region, logpdf, log_outside)


@inline
def conditional_likelihood(
    in_region: Mask,
    logpdf: Lanes,
    log_below: Lanes,
    log_above: Lanes,
    log_not_below: Lanes,
    log_not_above: Lanes,
) -> Lanes:
    """-log(f(y)/M) in the region, and 0 outside. M is the difference of the two smaller tails."""
    left = log_below < log_above
    log_inside = _log_difference(where(left, log_not_above, log_not_below), where(left, log_below, log_above))
    return where(in_region, where((logpdf > -INF) & (log_inside > -INF), log_inside - logpdf, INF), 0.0)


TAIL_LIKELIHOOD = Formulas(
    in_region,
    censored_likelihood,
    conditional_likelihood,
    log_below=term("log_cdf", y="region_start"),
    log_not_below=term("log_sf", y="region_start"),
    log_above=term("log_sf_left", y="region_end"),
    log_not_above=term("log_cdf_left", y="region_end"),
    rules=[
        Rule(
            region_is_open,
            "lower must lie below upper",
            ("region_start", "region_end"),
            needed_by="in_region",
        )
    ],
)
