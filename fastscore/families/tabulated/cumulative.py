from typing import ClassVar

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, maximum, minimum, splat, where
from fastscore.families.derived import COARSE_PIT
from fastscore.families.domains import FINITE, PROBABILITY
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Rule
from fastscore.families.items import Items, item
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import NAN, log


@inline
def is_in_order(probs: Items, edges: Items) -> Mask:
    """The padding is NaN, which fails no comparison."""
    rising = edges.length == probs.length
    for number in range(1, edges.size):
        rising &= ~(item(edges, number) <= item(edges, number - 1))
        rising &= ~(item(probs, number) < item(probs, number - 1))
    return rising


@inline
def pit_lower(y: Lanes, probs: Items, edges: Items) -> Lanes:
    result = splat(0.0)
    for number in range(edges.size):
        result = where(item(edges, number) < y, maximum(result, item(probs, number)), result)
    return result


@inline
def pit_upper(y: Lanes, probs: Items, edges: Items) -> Lanes:
    result = splat(1.0)
    for number in range(edges.size):
        result = where(y <= item(edges, number), minimum(result, item(probs, number)), result)
    return result


@inline
def logpdf(pit_lower: Lanes, pit_upper: Lanes) -> Lanes:
    return log(pit_upper - pit_lower)


@inline
def rps(y: Lanes, probs: Items, edges: Items) -> Lanes:
    result = splat(0.0)
    for number in range(edges.size):
        miss = item(probs, number) - where(y <= item(edges, number), 1.0, 0.0)
        result += where(edges.length > number, miss * miss, 0.0)
    return result


class Cumulative(Forecast):
    """A CDF at a few points: `probs` are P(X <= x) at the rising `edges`.

    The RPS is the sum of (p_k - 1{y <= x_k})^2 (Epstein 1969). The log score and the PIT see the interval
    between the two edges around the outcome, which holds its upper edge. Nothing is interpolated.

    Args:
        probs: a list in each row that never falls.
        edges: one point for each probability.

    Examples:
        >>> import fastscore as fs
        >>> float(fs.rps(10, fs.Cumulative(probs=[0.25, 0.5], edges=[0, 10])))
        0.3125
    """

    probs: Values = parameter(PROBABILITY, vector=True, padding=NAN, stretches=False, named_by="edges")
    edges: Values = parameter(FINITE, vector=True, padding=NAN, stretches=False)

    discrete = True
    default_scores = ("rps", "log_score", "pit")
    advice: ClassVar = dict.fromkeys(
        ("crps", "cdf", "quantile", "mean", "variance"),
        "A few points of a CDF do not fix a distribution: use rps",
    )
    formulas = COARSE_PIT.extended(
        *(pit_lower, pit_upper, logpdf, rps),
        rules=[Rule(is_in_order, "edges must rise, and as many probs must never fall", ("edges", "probs"))],
    )
