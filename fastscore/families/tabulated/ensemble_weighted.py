"""An ensemble with members and weights of its own in each row."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, fma, maximum, minimum, splat, where
from fastscore.families.formulas import Rule, term
from fastscore.families.items import Items, item, put, same_length, total
from fastscore.families.sorting import sort_pairs
from fastscore.families.tabulated.ensemble_rows import region
from fastscore.families.tabulated.ranks import LEVEL_SLACK, RANKED, Ranks
from fastscore.special.elementary import INF, NAN

Weighted = tuple[Items, Items, Lanes, Lanes]


@outline
def weighted(members: Items, weights: Items, scale: Lanes) -> Weighted:
    """The members in order, their weights over the largest, the sum of these, and the number of members."""
    count, largest = splat(0.0), splat(0.0)
    for position in range(members.size):
        member, weight = item(members, position), item(weights, position)
        present = (members.length > position) & (member == member) & (weight == weight)
        put(members, position, where(present, where(scale == 0.0, 0.0, member), INF))
        put(weights, position, where(present, weight, 0.0))
        count += where(present, 1.0, 0.0)
        largest = maximum(largest, item(weights, position))
    for position in range(members.size):
        put(weights, position, item(weights, position) / largest)
    sort_pairs(members, weights)
    return members, weights, total(weights), count


@inline
def has_weight(weighted: Weighted) -> Mask:
    return weighted[2] > 0.0


@inline
def pairs(scale: Lanes, weighted: Weighted) -> tuple[Lanes, Lanes]:
    """The weight of all pairs of different members, and their weighted half distances. Nothing cancels."""
    members, weights, _, _ = weighted
    mass, apart, passed, behind, last = splat(0.0), splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for position in range(members.size):
        weight, half = item(weights, position), 0.5 * scale * item(members, position)
        behind += where((weight > 0.0) & (passed > 0.0), passed * (half - last), 0.0)
        mass, apart, passed = fma(weight, passed, mass), fma(weight, behind, apart), passed + weight
        last = where(weight > 0.0, half, last)
    return mass, apart


@inline
def has_pairs(pairs: tuple[Lanes, Lanes]) -> Mask:
    return pairs[0] > 0.0


@inline
def crps_fair(y: Lanes, loc: Lanes, scale: Lanes, weighted: Weighted, pairs: tuple[Lanes, Lanes]) -> Lanes:
    members, weights, whole, _ = weighted
    distance = splat(0.0)
    for position in range(members.size):
        weight = item(weights, position)
        distance += where(
            weight > 0.0, weight / whole * abs(fma(scale, item(members, position), loc - y)), 0.0
        )
    return where(distance < INF, distance - pairs[1] / pairs[0], INF)


@outline
def _sum_over_members(
    loc: Lanes, scale: Lanes, weighted: Weighted, region: tuple[Lanes, Lanes, Lanes]
) -> Lanes:
    """As with equal weights, from each end towards y, so that no share is a difference from 1."""
    members, weights, whole, _ = weighted
    y, low, high = region
    unit = 2.0 / (whole * whole)
    result = splat(0.0)
    for sign in (-1.0, 1.0):
        passed = splat(0.0)
        for step in range(members.size):
            position = step if sign < 0 else members.size - 1 - step
            half = fma(0.5 * scale, item(members, position), -0.5 * (y - loc))
            half = sign * minimum(0.5 * high, maximum(0.5 * low, half))
            weight = item(weights, position)
            growth = weight * (2.0 * passed + weight) * unit
            result += where((half > 0.0) & (growth != 0.0), half * growth, 0.0)
            passed += weight
    return result


@inline
def everywhere(y: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return y, splat(-INF), splat(INF)


@inline
def ranks(y: Lanes, loc: Lanes, scale: Lanes, weighted: Weighted) -> Ranks:
    members, weights, whole, count = weighted
    below, up_to = splat(0.0), splat(0.0)
    for position in range(members.size):
        value = loc + scale * item(members, position)
        below += where(value < y, item(weights, position), 0.0)
        up_to += where(value <= y, item(weights, position), 0.0)
    return minimum(below * count / whole, count), where(up_to < whole, up_to * count / whole, count), count


@inline
def quantile(level: Lanes, loc: Lanes, scale: Lanes, weighted: Weighted) -> Lanes:
    members, weights, whole, _ = weighted
    chosen, passed = splat(NAN), splat(0.0)
    for position in range(members.size):
        weight = item(weights, position)
        short = (passed < level * whole * LEVEL_SLACK) | (passed == 0.0) | (level == 1.0)
        chosen = where(short & (weight > 0.0), item(members, position), chosen)
        passed += weight
    return loc + scale * chosen


@inline
def beyond(quantile: Lanes, tail_side: Lanes, loc: Lanes, scale: Lanes, weighted: Weighted) -> Lanes:
    members, weights, whole, _ = weighted
    result = splat(0.0)
    for position in range(members.size):
        distance = tail_side * ((loc + scale * item(members, position)) - quantile)
        result += maximum(item(weights, position) * distance, 0.0)  # padding drops out
    return result / whole


@inline
def centre(weighted: Weighted) -> Lanes:
    members, weights, whole, _ = weighted
    result = splat(0.0)
    for position in range(members.size):
        weight = item(weights, position)
        result += where(weight > 0.0, item(members, position) * (weight / whole), 0.0)
    return result


@inline
def others(weighted: Weighted, pairs: tuple[Lanes, Lanes]) -> Lanes:
    weights, squares = weighted[1], splat(0.0)
    for position in range(weights.size):
        squares = fma(item(weights, position), item(weights, position), squares)
    return 2.0 * pairs[0] / squares


@inline
def variance(scale: Lanes, weighted: Weighted, pairs: tuple[Lanes, Lanes]) -> Lanes:
    """Half the mean squared distance of two different members, summed gap by gap so that nothing cancels."""
    members, weights, _, _ = weighted
    result, passed, behind, squares, last = splat(0.0), splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for position in range(members.size):
        weight, member = item(weights, position), item(members, position)
        gap = where((weight > 0.0) & (passed > 0.0), scale * (member - last), 0.0)
        squares += gap * (2.0 * behind + passed * gap)
        behind += passed * gap
        result, passed = fma(weight, squares, result), passed + weight
        last = where(weight > 0.0, member, last)
    return where(pairs[0] > 0.0, where(result < INF, 0.5 * result / pairs[0], INF), NAN)


@inline
def twcrps_fair(
    twcrps: Lanes, loc: Lanes, scale: Lanes, weighted: Weighted, others: Lanes, region: tuple[Lanes, ...]
) -> Lanes:
    """The plain score less the integral of F(1 - F)/(m - 1) over the region."""
    members, weights, whole, _ = weighted
    y, low, high = region
    apart, passed, behind, last = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for position in range(members.size):
        weight, half = item(weights, position), fma(0.5 * scale, item(members, position), -0.5 * (y - loc))
        half = minimum(0.5 * high, maximum(0.5 * low, half))
        behind += where((weight > 0.0) & (passed > 0.0), passed / whole * (half - last), 0.0)
        apart, passed = fma(weight / whole, behind, apart), passed + weight
        last = where(weight > 0.0, half, last)
    return where(twcrps < INF, twcrps - 2.0 * (apart / others), INF)


WEIGHTED = RANKED.extended(
    weighted,
    pairs,
    has_pairs,
    crps_fair,
    region,
    ranks,
    quantile,
    *(beyond, centre, others, variance, twcrps_fair),
    crps=term(_sum_over_members, region=everywhere),
    twcrps=_sum_over_members,
    rules=[
        Rule(
            term(same_length, first="members", second="weights"), "each member needs one weight", ("weights",)
        ),
        Rule(has_weight, "some weight must be above 0", ("weights",)),
    ],
)
