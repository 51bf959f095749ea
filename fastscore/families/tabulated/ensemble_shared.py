"""One large ensemble for all rows, as in a residual bootstrap: sorted once, then a bisection for each row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Bits, Lanes, lane_numbers, maximum, minimum, splat, where
from fastscore.compilation.memory import gather
from fastscore.families.derived import difference
from fastscore.families.tabulated.ranks import LEVEL_SLACK, RANKED, Ranks

Floats = NDArray[np.float64]


class Areas(NamedTuple):
    """With k members to the left: the heights of F^2 and (1 - F)^2, and their areas beyond the gap."""

    left_height: Floats
    right_height: Floats
    left_area: Floats
    right_area: Floats


class Sample(NamedTuple):
    knots: Floats  # the members in order, with the first and the last repeated
    passed: Floats  # the weight of the first k members, scaled to sum to `members`
    members: float
    others: float
    mean: float
    variance: float
    plain: Areas
    fair: Areas
    linear: Areas  # of F and 1 - F themselves


def prepare(members: Floats, weights: Floats) -> Sample:
    """The tables of finite members with weights of which none is nearly all."""
    count, order = len(members), np.argsort(members)
    order = order[weights[order] > 0]
    members, weights = members[order], weights[order] / weights.max()
    whole, squares = weights.sum(), weights @ weights
    left, right = (np.append(0.0, np.cumsum(side)) for side in (weights, weights[::-1]))
    knots = np.concatenate([members[:1], members, members[-1:]])
    gaps = np.diff(knots)

    def squared(left_out: float) -> Areas:
        return areas(
            [side * (side - left_out) / (side[-1] * (side[-1] - left_out)) for side in (left, right)]
        )

    def areas(heights: list[Floats]) -> Areas:
        left_area = np.append(0.0, np.cumsum(heights[0] * gaps))[:-1]
        right_area = np.append(0.0, np.cumsum(heights[1] * gaps[::-1]))[:-1]
        return Areas(heights[0], heights[1][::-1].copy(), left_area, right_area[::-1].copy())

    passed = np.append(left[:-1] * count / left[-1], count)
    mean = float(members @ (weights / whole))
    pairs = 2 * float(weights @ left[:-1])
    deviations = members - mean
    deviations -= deviations @ (weights / whole)
    with np.errstate(over="ignore"):
        variance = float(deviations**2 @ weights * (whole / pairs))
    plain, fair = squared(0.0), squared(float(squares / whole))
    linear = areas([side / side[-1] for side in (left, right)])
    return Sample(knots, passed, float(count), pairs / float(squares), mean, variance, plain, fair, linear)


@outline
def _bisect(table: Any, size: int, bound: Lanes, loc: Lanes, scale: Lanes, inclusive: bool) -> Bits:
    """How many of table[1 : size + 1] give a loc + scale e below `bound`, or also at it."""
    found = lane_numbers() & 0
    while size:
        half = (size + 1) // 2
        value = loc + scale * gather(table, found, half)
        found += where(value <= bound if inclusive else value < bound, half, found & 0)
        size -= half
    return found


@inline
def ranks(y: Lanes, loc: Lanes, scale: Lanes, sample: Sample) -> Ranks:
    size = len(sample.knots) - 2
    below = gather(sample.passed, _bisect(sample.knots, size, y, loc, scale, False), 0)
    return (
        below,
        gather(sample.passed, _bisect(sample.knots, size, y, loc, scale, True), 0),
        splat(sample.members),
    )


@inline
def nearest_member(y: Lanes, sample: Sample) -> Lanes:
    found = _bisect(sample.knots, len(sample.knots) - 2, y, splat(0.0), splat(1.0), False)
    below, above = gather(sample.knots, found, 0), gather(sample.knots, found, 1)
    return where(y - below < above - y, below, above)


@inline
def _areas_at(offset: Lanes, scale: Lanes, sample: Sample, areas: Areas) -> tuple[Lanes, Lanes]:
    """The integrals of F^2 up to loc + offset, and of (1 - F)^2 from there on."""
    size = len(sample.knots) - 2
    gap = _bisect(sample.knots, size, offset, splat(0.0), scale, False)
    left = where(
        gap > 0, gather(areas.left_height, gap, 0) * (offset - scale * gather(sample.knots, gap, 0)), 0.0
    )
    right = where(
        gap < size, gather(areas.right_height, gap, 0) * (scale * gather(sample.knots, gap, 1) - offset), 0.0
    )
    return left + scale * gather(areas.left_area, gap, 0), right + scale * gather(areas.right_area, gap, 0)


@inline
def crps(y: Lanes, loc: Lanes, scale: Lanes, sample: Sample) -> Lanes:
    left, right = _areas_at(y - loc, scale, sample, sample.plain)
    return left + right


@inline
def crps_fair(y: Lanes, loc: Lanes, scale: Lanes, sample: Sample) -> Lanes:
    left, right = _areas_at(y - loc, scale, sample, sample.fair)
    return left + right


@inline
def _areas_within(
    y: Lanes, start: Lanes, end: Lanes, loc: Lanes, scale: Lanes, sample: Sample, areas: Areas
) -> tuple[Lanes, Lanes]:
    """The same two integrals, from `start` to `end`."""
    left, right = _areas_at(minimum(end, maximum(start, y)) - loc, scale, sample, areas)
    before = _areas_at(start - loc, scale, sample, areas)[0]
    after = _areas_at(end - loc, scale, sample, areas)[1]
    return difference(left, before), difference(right, after)


@inline
def twcrps(
    y: Lanes, loc: Lanes, scale: Lanes, sample: Sample, region_start: Lanes, region_end: Lanes
) -> Lanes:
    left, right = _areas_within(y, region_start, region_end, loc, scale, sample, sample.plain)
    return maximum(left, 0.0) + maximum(right, 0.0)


@inline
def twcrps_fair(
    y: Lanes, loc: Lanes, scale: Lanes, sample: Sample, region_start: Lanes, region_end: Lanes
) -> Lanes:
    left, right = _areas_within(y, region_start, region_end, loc, scale, sample, sample.fair)
    return left + right


@inline
def quantile(level: Lanes, loc: Lanes, scale: Lanes, sample: Sample) -> Lanes:
    rank = level * sample.members * where(level < 1.0, LEVEL_SLACK, 2.0)
    short = _bisect(sample.passed, len(sample.passed) - 2, rank, splat(0.0), splat(1.0), False)
    return loc + scale * gather(sample.knots, short, 1)


@inline
def beyond(quantile: Lanes, tail_side: Lanes, loc: Lanes, scale: Lanes, sample: Sample) -> Lanes:
    left, right = _areas_at(quantile - loc, scale, sample, sample.linear)
    return where(tail_side > 0.0, right, left)


@inline
def centre(sample: Sample) -> Lanes:
    return splat(sample.mean)


@inline
def variance(scale: Lanes, sample: Sample) -> Lanes:
    return where(scale == 0.0, 0.0, scale * (scale * sample.variance))


@inline
def others(sample: Sample) -> Lanes:
    return splat(sample.others)


@inline
def count(sample: Sample) -> Lanes:
    return splat(sample.members)


SHARED = RANKED.extended(
    *(ranks, nearest_member, crps, crps_fair, twcrps, twcrps_fair),
    *(quantile, beyond, centre, variance, others, count),
)
