"""What every form of an ensemble derives from `ranks`: its members below y, up to y, and in all."""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask
from fastscore.families.derived import COARSE_PIT, LOGS_OF_CDF_LEFT
from fastscore.families.formulas import Rule

Ranks = tuple[Lanes, Lanes, Lanes]

# A level such as 0.55 is a little more than 55/100, and must still select member 55 of 100.
LEVEL_SLACK = 1 - 1e-12


@inline
def cdf_left(ranks: Ranks) -> Lanes:
    return ranks[0] / ranks[2]


@inline
def cdf(ranks: Ranks) -> Lanes:
    return ranks[1] / ranks[2]


@inline
def pit_lower(ranks: Ranks) -> Lanes:
    return ranks[0] / (ranks[2] + 1.0)


@inline
def pit_upper(ranks: Ranks) -> Lanes:
    return (ranks[1] + 1.0) / (ranks[2] + 1.0)


@inline
def has_pairs(count: Lanes) -> Mask:
    return count > 1.0


@inline
def is_region(region_start: Lanes, region_end: Lanes) -> Mask:
    return region_start <= region_end


RANKED = COARSE_PIT.extended(
    cdf_left,
    cdf,
    pit_lower,
    pit_upper,
    has_pairs,
    **LOGS_OF_CDF_LEFT,
    rules=[
        Rule("has_pairs", "the fair CRPS needs at least two members", needed_by="crps_fair"),
        Rule(is_region, "twcrps needs lower <= upper", ("region_start", "region_end"), needed_by="twcrps"),
    ],
)
