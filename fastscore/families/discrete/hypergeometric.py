from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    Mask,
    any_lane,
    floor,
    fma,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from fastscore.families.discrete.counts import Cut, Jump, Law, count_formulas
from fastscore.families.domains import Domain
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Rule, term
from fastscore.families.parameters import Values, parameter
from fastscore.special.compensated import exact_product
from fastscore.special.elementary import INF, log_unchecked
from fastscore.special.gamma import deviance, stirling_error
from fastscore.special.normal import LOG_SQRT_2PI

_COUNT = Domain(0.0, 1e15, "a whole number from 0 to 1e15", whole=True)
# The sums take some twenty steps for each standard deviation.
_LARGEST_VARIANCE = 1e8
_MOST_STEPS = 250_000


@inline
def has_enough(successes: Lanes, failures: Lanes, draws: Lanes) -> Mask:
    return draws <= successes + failures


@inline
def _variance(successes: Lanes, failures: Lanes, draws: Lanes) -> Lanes:
    total = maximum(2.0, successes + failures)
    return draws * (successes / total) * (failures / total) * ((total - draws) / (total - 1.0))


@inline
def is_summable(successes: Lanes, failures: Lanes, draws: Lanes) -> Mask:
    return _variance(successes, failures, draws) <= _LARGEST_VARIANCE


@inline
def law(successes: Lanes, failures: Lanes, draws: Lanes) -> Law:
    """A row that is missing or invalid draws nothing, so that its sums end at once."""
    sound = has_enough(successes, failures, draws) & is_summable(successes, failures, draws)
    sound &= minimum(minimum(successes, failures), draws) >= 0.0
    return where(sound, successes, 1.0), where(sound, failures, 1.0), where(sound, draws, 0.0)


@inline
def variance(law: Law) -> Lanes:
    return _variance(*law)


@inline
def _total(law: Law) -> Lanes:
    return maximum(1.0, law[0] + law[1])


@inline
def mean(law: Law) -> Lanes:
    return law[2] * law[0] / _total(law)


@inline
def error(y: Lanes, law: Law) -> Lanes:
    """y - mean, without the mean's rounding."""
    (scaled, scaled_error), (product, product_error) = (
        exact_product(y, _total(law)),
        exact_product(law[0], law[2]),
    )
    return where(abs(y) < 1e100, ((scaled - product) + (scaled_error - product_error)) / _total(law), y)


@inline
def bottom(law: Law) -> Lanes:
    return maximum(0.0, law[2] - law[1])


@inline
def top(law: Law) -> Lanes:
    return minimum(law[0], law[2])


@inline
def cut(inner_count: Lanes, shift: Lanes, law: Law) -> Cut:
    """The table of k drawn successes: those, the other successes, the drawn and the other failures."""
    (successes, failures, draws), k = law, inner_count + shift
    return k, successes - k, draws - k, failures - (draws - k)


@inline
def _factorial_rest(n: Lanes) -> Lanes:
    """log n! - (n log n - n)."""
    whole = maximum(1.0, n)
    return where(n > 0.0, fma(0.5, log_unchecked(whole), LOG_SQRT_2PI) + stirling_error(whole), 0.0)


@outline
def log_factor(cut: Cut) -> Lanes:
    """The log of the table's probability, from each cell's deviance (Loader 2000)."""
    a, b, c, d = cut
    total = a + b + c + d
    (along, along_error), (across, across_error) = exact_product(a, d), exact_product(b, c)
    surplus = ((along - across) + (along_error - across_error)) / total
    result = -_factorial_rest(total)
    for cell, own, other, offset in (
        (a, a + b, a + c, -surplus),
        (b, b + d, a + b, surplus),
        (c, a + c, c + d, surplus),
        (d, c + d, b + d, -surplus),
    ):
        expected = own * other / total
        distance = where(cell > 0.0, deviance(cell, offset, log_unchecked(expected / cell)), expected)
        result += (_factorial_rest(own) - _factorial_rest(cell)) - distance
    return where(minimum(minimum(a, b), minimum(c, d)) >= 0.0, where(total > 0.0, result, 0.0), -INF)


@outline
def side_and_ratio(cut: Cut) -> tuple[Mask, Lanes]:
    """Sums the masses away from the mode, relative to that at k."""
    a, b, c, d = cut
    is_below = a * d < (b + 1.0) * (c + 1.0)
    a, b, c, d = where(is_below, a, b), where(is_below, b, a), where(is_below, c, d), where(is_below, d, c)
    result, mass = where(is_below, 0.0, 1.0), splat(1.0)
    active = minimum(minimum(a, b), minimum(c, d)) >= 0.0
    for step in range(_MOST_STEPS):
        if not any_lane(active):
            break
        mass *= (a - step) * (d - step) / ((b + (step + 1.0)) * (c + (step + 1.0)))
        result += where(active, mass, 0.0)
        active &= mass > 1e-18 * result
    return is_below, result


@inline
def log_mass(count: Lanes, log_factor: Lanes, law: Law) -> Lanes:
    result = log_factor
    if any_lane(count == 0.0):
        result = where(count == 0.0, _log_mass_at_zero(law), result)
    return result


@inline
def _log_mass_at_zero(law: Law) -> Lanes:
    return log_factor(cut(splat(0.0), splat(0.0), law))


@inline
def lean(law: Law) -> Lanes:
    total = _total(law)
    return (law[1] - law[0]) / total * (total - 2.0 * law[2]) / maximum(1.0, total - 2.0)


@inline
def deficit(count: Lanes, law: Law, jump: Jump) -> Lanes:
    return where(jump.mass > 0.0, (law[0] - count) * (law[2] - count) / _total(law) * jump.mass, 0.0)


@inline
def edge(law: Law) -> Lanes:
    successes, failures, draws = law
    return where((successes > failures) ^ (2.0 * draws > successes + failures), top(law), bottom(law))


@outline
def gini(law: Law, variance: Lanes) -> tuple[Lanes, Lanes]:
    """The sums of the tail and of its square, for the distance from `edge`, which is hypergeometric too.

    They run inwards, each relative to the tail so far, so that nothing overflows.
    """
    total = law[0] + law[1]
    rare, few = minimum(law[0], law[1]), minimum(law[2], total - law[2])
    centre, spread = rare * few / _total(law), sqrt(variance)
    count = minimum(minimum(rare, few), floor(centre + fma(9.0, spread, 16.0)))
    last = maximum(0.0, floor(centre - fma(9.0, spread, 2.0)))
    ratio, tails, squares = splat(1.0), splat(0.0), splat(0.0)
    for _ in range(_MOST_STEPS):
        active = count > last
        if not any_lane(active):
            break
        beyond = ratio * ((rare - count + 1.0) * (few - count + 1.0))
        here = count * (total - rare - few + count)
        share = beyond / (beyond + here)
        tails = where(active, fma(share, tails, share), tails)
        squares = where(active, share * share * (1.0 + squares), squares)
        ratio, count = 1.0 + beyond / here, count - 1.0
    return tails - squares, last + squares


@inline
def _within_support(law: Law, count: Lanes) -> Lanes:
    return maximum(bottom(law), count)


_COUNTS = count_formulas(cut, log_factor, side_and_ratio, log_mass)


class Hypergeometric(Forecast):
    """The number of successes among `draws` items, taken without replacement.

    With k = floor(y), F the CDF, f the mass and N = successes + failures,

        CRPS = (y - mean) (2 F(k) - 1) + 2 (successes - k) (draws - k) f(k)/N - sum of F (1 - F).

    The sums take time in proportion to the standard deviation, which may be at most 10,000.

    Args:
        successes: How many of the items count as a success.
        failures: How many do not.
        draws: How many are taken.

    Examples:
        >>> import fastscore as fs
        >>> aces = fs.Hypergeometric(successes=4, failures=48, draws=13)
        >>> aces.pdf([0, 1, 2]).round(3)
        array([0.304, 0.439, 0.213])
    """

    successes: Values = parameter(_COUNT)
    failures: Values = parameter(_COUNT)
    draws: Values = parameter(_COUNT)

    discrete = True
    formulas = _COUNTS.extended(
        *(law, mean, error, variance, lean, deficit, edge, gini, top),
        quantile=term(_within_support, count=_COUNTS.named["quantile"]),
        rules=[
            Rule(
                has_enough, "draws must be at most successes + failures", ("draws", "successes", "failures")
            ),
            Rule(
                is_summable,
                "the standard deviation may be at most 10,000",
                ("draws", "successes", "failures"),
            ),
        ],
    )
