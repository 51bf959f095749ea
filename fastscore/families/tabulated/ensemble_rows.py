"""An ensemble with members of its own in each row. Member e stands for the value loc + scale e."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Bits,
    Lanes,
    all_lanes,
    any_lane,
    as_bits,
    fma,
    maximum,
    minimum,
    splat,
    where,
)
from fastscore.families.items import Items, item, put
from fastscore.families.sorting import sort
from fastscore.families.tabulated.ranks import LEVEL_SLACK, RANKED, Ranks
from fastscore.special.elementary import INF, NAN, from_index


@outline
def _tidy(members: Items, scale: Lanes) -> Lanes:
    """Turn missing members into padding, and count the rest. Scale 0 makes even an infinite member loc."""
    count = splat(0.0)
    for position in range(members.size):
        member = item(members, position)
        present = (members.length > position) & (member == member)
        put(members, position, where(present, where(scale == 0.0, 0.0, member), INF))
        count += where(present, 1.0, 0.0)
    return count


@inline
def count(members: Items, scale: Lanes) -> Lanes:
    return _tidy(members, scale) if members.has_gaps or any_lane(scale == 0.0) else members.length


@inline
def ordered(members: Items, count: Lanes) -> Items:
    return sort(members)


@outline
def _guarded_sum(
    ordered: Items, count: Lanes, scale: Lanes, centre: Lanes, low: Lanes, high: Lanes, fair: Lanes
) -> Lanes:
    """The same sum, scaled so that it cannot overflow. Padding and 0 inf drop out in `maximum`."""
    unit, result = 2.0 / (count * (count - fair)), splat(0.0)
    for position in range(ordered.size):
        half = fma(0.5 * scale, item(ordered, position), -0.5 * centre)
        half = minimum(0.5 * high, maximum(0.5 * low, half)) * unit
        below = fair - (2 * position + 1)
        result += maximum(half * (below + 2.0 * (count - fair)), maximum(half * below, 0.0))
    return result


@inline
def _sum_over_members(
    ordered: Items, count: Lanes, scale: Lanes, centre: Lanes, low: Lanes, high: Lanes, fair: Lanes, cut: bool
) -> Lanes:
    """The sum of |x_i - y| times the growth of F^2, or above y of (1 - F)^2, at x_i. No term is negative."""
    below, above, result = fair - 1.0, 2.0 * count - (1.0 + fair), splat(0.0)
    if not cut and all_lanes(count == ordered.size):  # the usual case, in a loop with nothing else
        for position in range(ordered.size):
            distance = fma(scale, item(ordered, position), -centre)
            result = fma(distance, where(as_bits(distance) < 0, below, above), result)
            below, above = below - 2.0, above - 2.0
    else:
        for position in range(ordered.size):
            distance = fma(scale, item(ordered, position), -centre)
            distance = where(count > position, minimum(high, maximum(low, distance)), 0.0)
            result = fma(distance, where(as_bits(distance) < 0, below, above), result)
            below, above = below - 2.0, above - 2.0
    result /= count * (count - fair)
    if all_lanes(result < INF):
        return result
    return where(result < INF, result, _guarded_sum(ordered, count, scale, centre, low, high, fair))


@inline
def crps(y: Lanes, loc: Lanes, scale: Lanes, ordered: Items, count: Lanes) -> Lanes:
    return _sum_over_members(ordered, count, scale, y - loc, splat(-INF), splat(INF), splat(0.0), False)


@inline
def crps_fair(y: Lanes, loc: Lanes, scale: Lanes, ordered: Items, count: Lanes) -> Lanes:
    return _sum_over_members(ordered, count, scale, y - loc, splat(-INF), splat(INF), splat(1.0), False)


@inline
def twcrps(loc: Lanes, scale: Lanes, ordered: Items, count: Lanes, region: tuple[Lanes, ...]) -> Lanes:
    y, low, high = region
    return _sum_over_members(ordered, count, scale, y - loc, low, high, splat(0.0), True)


@inline
def twcrps_fair(loc: Lanes, scale: Lanes, ordered: Items, count: Lanes, region: tuple[Lanes, ...]) -> Lanes:
    y, low, high = region
    return _sum_over_members(ordered, count, scale, y - loc, low, high, splat(1.0), True)


@inline
def region(y: Lanes, region_start: Lanes, region_end: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The nearest point of the region to y, and the region's ends as seen from there."""
    y = minimum(region_end, maximum(region_start, y))
    return y, minimum(region_start - y, 0.0), maximum(region_end - y, 0.0)


@inline
def _counted(value: Lanes, y: Lanes, below: Bits, up_to: Bits) -> tuple[Bits, Bits]:
    """Integers, since adding a mask to one is a single instruction."""
    return where(value < y, below + 1, below), where(value <= y, up_to + 1, up_to)


@inline
def ranks(y: Lanes, loc: Lanes, scale: Lanes, members: Items, count: Lanes) -> Ranks:
    below = up_to = as_bits(0.0)
    if all_lanes((loc == 0.0) & (scale == 1.0)):
        for position in range(members.size):
            below, up_to = _counted(item(members, position), y, below, up_to)
    else:
        for position in range(members.size):  # rounded as NumPy would, so that ties agree
            below, up_to = _counted(loc + scale * item(members, position), y, below, up_to)
    return from_index(below), minimum(from_index(up_to), count), count


@inline
def quantile(level: Lanes, loc: Lanes, scale: Lanes, ordered: Items, count: Lanes) -> Lanes:
    chosen, rank = item(ordered, 0), level * count * LEVEL_SLACK
    for position in range(1, ordered.size):
        chosen = where(rank > position, item(ordered, position), chosen)
    return loc + scale * chosen


@inline
def beyond(
    quantile: Lanes, tail_side: Lanes, loc: Lanes, scale: Lanes, ordered: Items, count: Lanes
) -> Lanes:
    result = splat(0.0)
    for position in range(ordered.size):
        distance = tail_side * ((loc + scale * item(ordered, position)) - quantile)
        result += where(count > position, maximum(distance, 0.0), 0.0)
    return result / count


@outline
def _guarded_mean(members: Items, count: Lanes) -> Lanes:
    """The same mean where a sum overflows or members are infinite. Gaps and padding are inf too."""
    total, shares, summed = splat(0.0), splat(0.0), splat(0.0)
    for position in range(members.size):
        member = item(members, position)
        total += where(member < INF, member, 0.0)
        shares += where(member < INF, member / count, 0.0)
        summed += where(member < INF, 1.0, 0.0)
    return where(abs(total) < INF, total / count, shares) + where(summed < count, INF, 0.0)


@inline
def centre(members: Items, count: Lanes) -> Lanes:
    """The mean of the members as they are given."""
    total = splat(0.0)
    for position in range(members.size):
        total += item(members, position)
    return total / count if all_lanes(abs(total) < INF) else _guarded_mean(members, count)


@inline
def others(count: Lanes) -> Lanes:
    return count - 1.0


@inline
def variance(scale: Lanes, members: Items, count: Lanes, centre: Lanes) -> Lanes:
    """The corrected two-pass form (Chan, Golub and LeVeque 1983), which is exactly 0 for equal members."""
    total, squares = splat(0.0), splat(0.0)
    if all_lanes((count == members.size) & (abs(centre) < INF)):  # no member is padding or infinite
        for position in range(members.size):
            deviation = item(members, position) - centre
            total, squares = total + deviation, fma(deviation, deviation, squares)
    else:
        for position in range(members.size):
            member = item(members, position)
            deviation = where(member < INF, member - centre, 0.0)
            total, squares = total + deviation, fma(deviation, deviation, squares)
    result = where(squares < INF, maximum(squares - total / count * total, 0.0) / (count - 1.0), INF)
    return where(count > 1.0, scale * (scale * result), NAN)


EQUAL_WEIGHTS = RANKED.extended(
    *(
        count,
        others,
        ordered,
        region,
        crps,
        crps_fair,
        twcrps,
        twcrps_fair,
        ranks,
        quantile,
        centre,
        variance,
    ),
    beyond,
)
