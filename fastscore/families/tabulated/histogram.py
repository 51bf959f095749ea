from typing import Any

import numpy as np

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, minimum, splat, where
from fastscore.families.derived import COARSE_PIT
from fastscore.families.domains import ANY_NUMBER, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Rule, term
from fastscore.families.items import Items, item
from fastscore.families.parameters import Values, parameter
from fastscore.families.prepared import shared_sample
from fastscore.families.shortfall import from_overhang
from fastscore.families.tabulated.probabilities import CLASSES, Shares
from fastscore.special.elementary import INF, NAN


@inline
def has_edges(probs: Items, edges: Items) -> Mask:
    rising = edges.length == probs.length + 1.0
    for number in range(1, edges.size):
        rising &= ~(item(edges, number) <= item(edges, number - 1))
    return rising


# Within this share of a bin's width, an outcome is on the edge: `linspace` and `arange` miss by far less.
_ON_EDGE = 1e-9


@outline
def _onto_edge(y: Lanes, edges: Items) -> Lanes:
    """The narrower of the two bins at an edge sets the reach, so that a wide one swallows nothing."""
    moved, before = y, splat(INF)
    for number in range(edges.size):
        edge = item(edges, number)
        after = (
            minimum(0.5 * item(edges, number + 1) - 0.5 * edge, INF)
            if number + 1 < edges.size
            else splat(INF)
        )
        half_width = minimum(before, after)
        moved = where((abs(y - edge) <= 2 * _ON_EDGE * half_width) & (half_width < INF), edge, moved)
        before = after
    return moved


@inline
def place(y: Lanes, edges: Items) -> tuple[Lanes, tuple[Lanes, Lanes, Lanes]]:
    """The outcome, on an edge if it is close to one, and its bin."""
    found = _bin_of(y, edges)
    number, start, end = found
    reach = where((number < 0.0) | (number == edges.length - 1.0), INF, _ON_EDGE * end - _ON_EDGE * start)
    if not any_lane((y != start) & (minimum(y - start, end - y) <= 2.0 * reach)):
        return y, found
    moved = _onto_edge(y, edges)
    return moved, _bin_of(moved, edges)


@inline
def placed(place: tuple[Lanes, Any]) -> Lanes:
    return place[0]


@inline
def bin_of(place: tuple[Lanes, Any]) -> tuple[Lanes, Lanes, Lanes]:
    return place[1]


@inline
def _bin_of(y: Lanes, edges: Items) -> tuple[Lanes, Lanes, Lanes]:
    """The number and the ends of y's bin: -1 before the first edge, and the number of bins after the last."""
    position, start, end = splat(-1.0), splat(-INF), item(edges, 0)
    for number in range(edges.size):
        edge = item(edges, number)
        passed = where(edges.length == number + 1, edge < y, edge <= y)
        position += where(passed, 1.0, 0.0)
        start = where(passed, edge, start)
        end = where(passed, item(edges, min(number + 1, edges.size - 1)), end)
    return position, start, end


@inline
def position(bin_of: tuple[Lanes, Lanes, Lanes]) -> Lanes:
    return bin_of[0]


@inline
def cdf(placed: Lanes, bin_of: tuple[Lanes, Lanes, Lanes], shares: Shares, share_through: Lanes) -> Lanes:
    """NaN inside an open-ended bin that has any probability."""
    y, (_, start, end) = placed, bin_of
    before, inside, _ = shares
    within = fma(inside, (0.5 * y - 0.5 * start) / (0.5 * end - 0.5 * start), before)
    within = where(0.5 * end - 0.5 * start < INF, minimum(share_through, within), NAN)
    return where((inside == 0.0) | (y == start), before, where(y == end, share_through, within))


@inline
def is_known_at(
    placed: Lanes, bin_of: tuple[Lanes, Lanes, Lanes], shares: Shares, share_through: Lanes
) -> Mask:
    return cdf(placed, bin_of, shares, share_through) >= 0.0


@inline
def is_closed(probs: Items, edges: Items) -> Mask:
    closed = edges.length > 0.0
    for number in range(edges.size - 1):
        half_width = 0.5 * item(edges, number + 1) - 0.5 * item(edges, number)
        closed &= (half_width < INF) | (item(probs, number) == 0.0)
    return closed


@inline
def _area(half_width: Lanes, first: Lanes, last: Lanes) -> Lanes:
    """The integral of the square of a line from `first` to `last`. It is 0 for padding and for 0 inf."""
    return maximum(half_width * (2 / 3 * fma(first, first + last, last * last)), 0.0)


@inline
def crps(
    placed: Lanes, probs: Items, edges: Items, whole: Lanes, bin_of: tuple[Lanes, Lanes, Lanes]
) -> Lanes:
    y = placed
    result = where(bin_of[0] < 0.0, bin_of[2] - y, where(bin_of[0] == probs.length, y - bin_of[1], 0.0))
    for sign in (1.0, -1.0):  # F^2 from the left up to y, and then its mirror image
        passed = splat(0.0)
        for step in range(edges.size - 1):
            number = step if sign > 0 else edges.size - 2 - step
            near = 0.5 * sign * item(edges, number + (sign < 0))
            far = 0.5 * sign * item(edges, number + (sign > 0))
            covered, share = minimum(0.5 * sign * y, far) - near, item(probs, number) / whole
            result += _area(
                covered, passed, passed + where(share > 0.0, share * (covered / (far - near)), 0.0)
            )
            passed += share
    return result


@inline
def quantile(level: Lanes, probs: Items, edges: Items, whole: Lanes) -> Lanes:
    """NaN inside an open-ended bin."""
    chosen, passed, target = splat(NAN), splat(0.0), level * whole
    for number in range(edges.size - 1):
        share, start, end = item(probs, number), item(edges, number), item(edges, number + 1)
        part = (target - passed) / share
        within = where(0.5 * end - 0.5 * start < INF, fma(part, end, (1.0 - part) * start), NAN)
        at_end = (target >= (passed + share) * (1 - 1e-15)) | (level == 1.0)
        short = (passed < target * (1 - 1e-15)) | (passed == 0.0) | (level == 1.0)
        chosen = where(short & (share > 0.0), where(at_end, end, where(part > 0.0, within, start)), chosen)
        passed += share
    return chosen


@inline
def has_quantile(level: Lanes, probs: Items, edges: Items, whole: Lanes) -> Mask:
    return quantile(level, probs, edges, whole) <= INF


@inline
def mean(probs: Items, edges: Items, whole: Lanes, is_closed: Mask) -> Lanes:
    result = splat(0.0)
    for number in range(edges.size - 1):
        middle = 0.5 * item(edges, number) + 0.5 * item(edges, number + 1)
        result += where(item(probs, number) > 0.0, item(probs, number) / whole * middle, 0.0)
    return where(is_closed, result, NAN)


@inline
def variance(probs: Items, edges: Items, whole: Lanes, mean: Lanes) -> Lanes:
    result = splat(0.0)
    for number in range(edges.size - 1):
        start, end = item(edges, number) - mean, item(edges, number + 1) - mean
        square = fma(start, start + end, end * end) * (1 / 3)
        result += where(item(probs, number) > 0.0, item(probs, number) / whole * square, 0.0)
    return result


@inline
def beyond(quantile: Lanes, tail_side: Lanes, probs: Items, edges: Items, whole: Lanes) -> Lanes:
    """NaN if the tail reaches into an open-ended bin."""
    result = splat(0.0)
    for number in range(edges.size - 1):
        start, end = (
            (tail_side * (item(edges, number) - quantile)),
            (tail_side * (item(edges, number + 1) - quantile)),
        )
        near, far = minimum(start, end), maximum(start, end)
        distance = where(near < 0.0, 0.5 * far * (far / (far - near)), 0.5 * near + 0.5 * far)
        counts = (item(probs, number) > 0.0) & (far > 0.0)
        result += where(counts, where(far < INF, item(probs, number) / whole * distance, NAN), 0.0)
    return result


@inline
def has_shortfall(quantile: Lanes, tail_side: Lanes, probs: Items, edges: Items, whole: Lanes) -> Mask:
    return beyond(quantile, tail_side, probs, edges, whole) >= 0.0


@inline
def splits_no_bin(placed: Lanes, bin_of: tuple[Lanes, Lanes, Lanes], probs: Items) -> Mask:
    number, start, end = bin_of
    return (placed == start) | (placed == end) | (number < 0.0) | (number == probs.length)


@inline
def _holds_bin(
    placed: Lanes, bin_of: tuple[Lanes, Lanes, Lanes], probs: Items, first: Lanes, last: Lanes
) -> Mask:
    """A region holds whole bins, and so an outcome on its first edge."""
    point = where((bin_of[0] < 0.0) | (bin_of[0] == probs.length), placed, bin_of[1])
    return (point >= first) & ((point < last) | (last == INF))


_REGION_ENDS = ("region_start", "region_end")
_SPLIT = "a region's thresholds must be edges, since the log score sees only the outcome's bin"
_OPEN = "is not defined inside an open-ended bin"


class Histogram(Forecast):
    """Probabilities `probs` for the bins between `edges`. The first and last edge may be infinite.

    Bins hold their left edge, and the last bin its right edge too. The log score, Brier score, RPS and PIT
    see only the outcome's bin. The CRPS, CDF, quantiles and moments spread its probability evenly over it.
    An outcome within 1e-9 of a bin's width from an edge is on that edge.

    Args:
        probs: a list in each row that sums to 1 or to 100, within 0.5%.
        edges: rising numbers, one more than there are bins.

    Examples:
        >>> import fastscore as fs
        >>> survey = fs.Histogram(probs=[25, 50, 25], edges=[0, 2, 4, 6])
        >>> fs.log_score([1.0, 2.7], survey).round(3)
        array([1.386, 0.693])
    """

    probs: Values = parameter(NON_NEGATIVE, vector=True, stretches=False, named_by="edges")
    edges: Values = parameter(ANY_NUMBER, vector=True, padding=NAN, stretches=False)

    discrete = True
    formulas = COARSE_PIT.extended(
        *(place, placed, bin_of, position, is_closed, cdf, crps, quantile, mean, variance, beyond),
        shortfall=from_overhang,
        **CLASSES.named,
        in_region=term(
            _holds_bin, first=term("placed", y="region_start"), last=term("placed", y="region_end")
        ),
        rules=[
            Rule(has_edges, "edges must rise, and be one more than probs", ("edges", "probs")),
            *CLASSES.rules,
            *(Rule(term(splits_no_bin, y=end), _SPLIT, (end, "edges"), "in_region") for end in _REGION_ENDS),
            Rule(is_known_at, f"the CDF {_OPEN}", ("y", "edges"), needed_by="cdf"),
            Rule(has_shortfall, f"the shortfall {_OPEN}", ("edges", "probs"), needed_by="shortfall"),
            Rule(has_quantile, f"a quantile {_OPEN}", ("edges", "probs"), needed_by="quantile"),
            Rule(
                is_closed, "the CRPS needs finite edges (for open-ended bins ask for rps)", ("edges",), "crps"
            ),
        ],
    )

    @property
    def default_scores(self) -> tuple[str, ...]:  # type: ignore[override]
        edges = shared_sample(self.edges)
        return (
            ("log_score", "pit") if edges is not None and np.isinf(edges).any() else Forecast.default_scores
        )
