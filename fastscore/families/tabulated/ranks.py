"""What every form of an ensemble derives from `ranks`: its members below y, up to y, and in all.

Each form also gives `others`, which is m - 1 for m members. With weights that sum to 1, m is 1 / sum(w^2).
"""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, maximum, where
from fastscore.families.areas.clipping import is_region
from fastscore.families.brier import at_threshold
from fastscore.families.derived import COARSE_PIT, LOGS_OF_CDF_LEFT, difference
from fastscore.families.formulas import Formula, Rule, term
from fastscore.families.shortfall import from_overhang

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
def mean(loc: Lanes, scale: Lanes, centre: Lanes) -> Lanes:
    return loc + scale * centre


@inline
def has_pairs(count: Lanes) -> Mask:
    return count > 1.0


@inline
def _wrong_below(is_below: Mask, ranks: Ranks) -> Lanes:
    """How many members lie on the other side of the threshold than the outcome."""
    return where(is_below, ranks[2] - ranks[0], ranks[0])


@inline
def _wrong_at_most(is_at_most: Mask, ranks: Ranks) -> Lanes:
    return where(is_at_most, ranks[2] - ranks[1], ranks[1])


@inline
def _brier(wrong: Lanes, ranks: Ranks) -> Lanes:
    return (wrong / ranks[2]) * (wrong / ranks[2])


@inline
def _brier_fair(wrong: Lanes, ranks: Ranks, others: Lanes) -> Lanes:
    """p^2 - p(1 - p)/(m - 1) (Ferro 2014), in a form that is exactly 0 for one wrong member."""
    return wrong / ranks[2] * ((wrong * others - (ranks[2] - wrong)) / (ranks[2] * others)) + 0.0


def _of_event(score: Formula, wrong: Formula) -> Formula:
    return term(term(score, wrong=wrong), ranks=at_threshold("ranks"))


@inline
def inflated_variance(defined_variance: Lanes, others: Lanes) -> Lanes:
    """The squared error that the mean of m members has, if the outcome is like one more of them."""
    return defined_variance + defined_variance / (others + 1.0)


@inline
def excess(crps: Lanes, dispersion: Lanes) -> Lanes:
    return maximum(difference(crps, dispersion), 0.0)


@inline
def overprediction(y: Lanes, median: Lanes, excess: Lanes) -> Lanes:
    return where(y < median, excess, 0.0)


@inline
def underprediction(y: Lanes, median: Lanes, excess: Lanes) -> Lanes:
    return where(y > median, excess, 0.0)


_FAIR = ("crps_fair", "twcrps_fair", "brier_fair_below", "brier_fair_at_most")
RANKED = COARSE_PIT.extended(
    cdf_left,
    cdf,
    pit_lower,
    pit_upper,
    has_pairs,
    *(mean, inflated_variance, excess, overprediction, underprediction),
    **LOGS_OF_CDF_LEFT,
    shortfall=from_overhang,
    median=term("quantile", level=0.5),
    # The CRPS of the most favourable outcome. Without `loc`, a large one cannot round the median.
    dispersion=term(term("crps", y="median"), loc=0.0),
    brier_below=_of_event(_brier, _wrong_below),
    brier_at_most=_of_event(_brier, _wrong_at_most),
    brier_fair_below=_of_event(_brier_fair, _wrong_below),
    brier_fair_at_most=_of_event(_brier_fair, _wrong_at_most),
    rules=[
        *(Rule("has_pairs", "a fair score needs at least two members", needed_by=name) for name in _FAIR),
        Rule("has_pairs", "the variance needs at least two members", needed_by="defined_variance"),
        *(
            Rule(is_region, "twcrps needs lower <= upper", ("region_start", "region_end"), needed_by=name)
            for name in ("twcrps", "twcrps_fair")
        ),
    ],
)
