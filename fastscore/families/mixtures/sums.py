"""A mixture's density, tails and quantiles at the point x, from sums over each row's components."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, minimum, splat, where
from fastscore.families.domains import LARGEST
from fastscore.families.mixtures import shapes
from fastscore.families.mixtures.components import Mixture, component
from fastscore.families.mixtures.split import Split, in_void, log_side, newton_step, void_step
from fastscore.special.elementary import INF, exp, log
from fastscore.special.normal import LOG_SQRT_2PI, normal_quantile, scaled_tail
from fastscore.special.roots import Probe, either, just_below, solver

# A sum below this may lack terms that underflowed, and is taken again from their logarithms.
_FAINT = 1e-280


@inline
def _add_log(peak: Lanes, scaled: Lanes, log_term: Lanes) -> tuple[Lanes, Lanes]:
    """Add a term to the sum scaled exp(peak)."""
    ratio = exp(-abs(log_term - peak))
    return maximum(log_term, peak), where(log_term > peak, fma(scaled, ratio, 1.0), scaled + ratio)


@inline
def _density(x: Lanes, mixture: Mixture) -> tuple[Lanes, Lanes]:
    """The weighted sum of the densities without the atoms, and the height of the tallest component."""
    result, tallest = splat(0.0), splat(1.0)
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        height = weight * where(width > 0.0, 1.0 / width, 0.0)
        reach = shapes.reach(x, centre, width, mixture.compact)
        result = fma(height, shapes.density(reach, mixture.compact), result)
        tallest = maximum(height, tallest)
    return result, tallest


@outline
def _faint_log_density(x: Lanes, mixture: Mixture) -> Lanes:
    peak, scaled = splat(-LARGEST), splat(0.0)
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        t = shapes.reach(x, centre, width, mixture.compact)
        shape = log(shapes.density(t, True)) if mixture.compact else fma(-0.5 * t, t, -LOG_SQRT_2PI)
        peak, scaled = _add_log(peak, scaled, where(width > 0.0, shape + (log(weight) - log(width)), -INF))
    return peak + log(scaled / mixture.total)


@inline
def log_density(x: Lanes, mixture: Mixture) -> Lanes:
    density, tallest = _density(x, mixture)
    result = log(density / mixture.total)
    faint = (density < _FAINT * tallest) | (tallest * _FAINT > 1.0)
    if any_lane(faint):
        result = where(faint, _faint_log_density(x, mixture), result)
    return result


@inline
def _is_left(x: Lanes, centre: Lanes, tie: Lanes) -> Mask:
    return where(x == centre, tie, x - centre) > 0.0


@outline
def split(x: Lanes, mixture: Mixture, tie: Lanes) -> Split:
    """An atom at x counts as on the left if `tie` is 1, and as on the right if it is -1."""
    left = right = crossing_right = crossing_left = splat(0.0)
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        tail = shapes.tail(shapes.reach(x, centre, width, mixture.compact), mixture.compact)
        on_left = where(_is_left(x, centre, tie), weight, 0.0)
        left, right = left + on_left, right + (weight - on_left)
        crossing_right = fma(on_left, tail, crossing_right)
        crossing_left = fma(weight - on_left, tail, crossing_left)
    return Split(left, right, crossing_right, crossing_left)


@outline
def _log_crossing(x: Lanes, mixture: Mixture, tie: Lanes, direction: Lanes) -> Lanes:
    """The log of the weight that crosses x in `direction`, for normal components."""
    peak, scaled = splat(-LARGEST), splat(0.0)
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        t, crosses = shapes.reach(x, centre, width, False), _is_left(x, centre, tie) ^ (direction < 0.0)
        log_term = fma(-0.5 * t, t, log(scaled_tail(t))) + log(weight)
        peak, scaled = _add_log(peak, scaled, where(crosses, log_term, -INF))
    return peak + log(scaled)


@outline
def log_tail(x: Lanes, mixture: Mixture, tie: Lanes, direction: Lanes, split: Split) -> Lanes:
    """The log of the probability below x for a `direction` of -1, and above x for 1."""
    result = log_side(split, direction)
    faint = (result < -640.0) & (where(direction < 0.0, split.left, split.right) == 0.0)
    if any_lane(faint) and not mixture.compact:
        result = where(faint, _log_crossing(x, mixture, tie, direction) - log(mixture.total), result)
    return result


@inline
def mean(mixture: Mixture) -> Lanes:
    result, share = 0.0, 1.0 / mixture.total
    for position in range(mixture.centres.size):
        centre, _, weight = component(mixture, position)
        result = fma(weight * share, centre, result)
    return result


@inline
def variance(mixture: Mixture) -> Lanes:
    """The second sum puts back the rounding of the mean."""
    origin, share = mean(mixture), 1.0 / mixture.total
    squares, drift, own = splat(0.0), splat(0.0), shapes.COMPACT_VARIANCE if mixture.compact else 1.0
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        gap, weight = centre - origin, weight * share
        squares += fma(weight * gap, gap, weight * width * (own * width))
        drift = fma(weight, gap, drift)
    return where(squares < INF, maximum(0.0, fma(-drift, drift, squares)), squares)


@inline
def beyond(quantile: Lanes, tail_side: Lanes, mixture: Mixture) -> Lanes:
    result = splat(0.0)
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        overhang = shapes.overhang(shapes.reach(quantile, centre, width, mixture.compact), mixture.compact)
        result = fma(weight, fma(width, overhang, maximum(0.0, tail_side * (centre - quantile))), result)
    return result / mixture.total


@inline
def _probe(x: Lanes, problem: tuple[Mixture, Lanes]) -> Probe:
    mixture, level = problem
    one = splat(1.0)
    parts = split(x, mixture, one)
    probe, void = newton_step(parts, _density(x, mixture)[0], level), in_void(parts, level)
    if any_lane(void) and not mixture.compact:
        logs = _log_crossing(x, mixture, one, -one), _log_crossing(x, mixture, one, one)
        return either(void, void_step(logs[0], logs[1]), probe)
    return probe


_solve = solver(_probe)


@inline
def quantile(mixture: Mixture, level: Lanes) -> Lanes:
    """It lies between the least and the greatest of the components' own quantiles."""
    if mixture.compact:
        least, typical, most = splat(-1.0), 2.0 * level - 1.0, splat(1.0)
    else:
        least = typical = most = normal_quantile(level)
    low, high, start = splat(INF), splat(-INF), 0.0
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        low = where(weight > 0.0, minimum(low, where(width > 0.0, fma(width, least, centre), centre)), low)
        high = where(weight > 0.0, maximum(high, where(width > 0.0, fma(width, most, centre), centre)), high)
        start = fma(weight / mixture.total, fma(width, typical, centre), start)
    inside = (level > 0.0) & (level < 1.0) & (low < high) & mixture.centres.valid
    return where(level == 0.0, low, _solve((mixture, level), just_below(low), high, start, inside))
