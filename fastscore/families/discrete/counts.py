"""Formulas shared by the families on 0, 1, ..., `top` whose P(X >= k) is an incomplete function.

That function's factor is nearly the mass at k, so one evaluation gives both ends of the jump, and the CRPS.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    Mask,
    any_lane,
    as_bits,
    floor,
    fma,
    from_bits,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from fastscore.families.formulas import Formulas, term
from fastscore.families.shortfall import from_overhang
from fastscore.special.elementary import INF, exp, log, log1p
from fastscore.special.normal import normal_quantile
from fastscore.special.tails import Tail, log_lower_tail, log_upper_tail

Law: TypeAlias = tuple[Lanes, ...]  # a family's parameters
Cut: TypeAlias = tuple[Lanes, ...]  # the arguments of its incomplete function

# A CDF this close to a level, relative to the nearer tail, reaches it: rounding must not break an exact tie.
_TIE = 1e-12
_NEWTON_STEPS = 12
_BISECTIONS = 66


class Jump(NamedTuple):
    """P(X < k), P(X = k) and P(X <= k)."""

    start: Lanes
    mass: Lanes
    end: Lanes


@inline
def count(y: Lanes) -> Lanes:
    return floor(y)


@inline
def inner_count(count: Lanes, shift: Lanes, top: Lanes) -> Lanes:
    """`count`, or a harmless one where the cut at count + shift has no mass on one side.

    The shift, 0 or 1, is kept apart because adding it to a count past 2^53 would lose it.
    """
    return where((count + shift >= 1.0) & (top - count >= shift), count, 1.0 - shift)


@inline
def tail(log_factor: Lanes, side_and_ratio: tuple[Mask, Lanes]) -> Tail:
    """Its lower tail is P(X >= count + shift)."""
    return Tail(side_and_ratio[0], log_factor, side_and_ratio[1])


@inline
def jump(count: Lanes, top: Lanes, log_mass: Lanes, tail: Tail) -> Jump:
    within = (count >= 0.0) & (top - count >= 0.0)
    mass, held = where(within, exp(log_mass), 0.0), exp(tail.log_factor) * tail.ratio
    start = where(tail.is_upper, held, 1.0 - held)
    end = minimum(1.0, where(tail.is_upper, held + mass, 1.0 - (held - mass)))
    start, end = where(count > 0.0, where(within, start, 1.0), 0.0), where(count > 0.0, end, mass)
    return Jump(start, mass, where(count < top, end, 1.0))


@inline
def cdf(jump: Jump) -> Lanes:
    return jump.end


@inline
def cdf_left(y: Lanes, count: Lanes, jump: Jump) -> Lanes:
    return where(y == count, jump.start, jump.end)


@inline
def logpdf(y: Lanes, count: Lanes, top: Lanes, log_mass: Lanes) -> Lanes:
    return where((y == count) & (count >= 0.0) & (top - count >= 0.0), log_mass, -INF)


@inline
def _next_above(y: Lanes) -> Lanes:
    """The shift from floor(y) to the least count that is at least y."""
    return where(floor(y) < y, 1.0, 0.0)


@inline
def _log_below(count: Lanes, shift: Lanes, top: Lanes, tail: Tail) -> Lanes:
    return where(count + shift < 1.0, -INF, where(top - count >= shift, log_upper_tail(tail), 0.0))


@inline
def _log_from(count: Lanes, shift: Lanes, top: Lanes, tail: Tail) -> Lanes:
    return where(count + shift < 1.0, 0.0, where(top - count >= shift, log_lower_tail(tail), -INF))


@inline
def crps(y: Lanes, error: Lanes, edge: Lanes, cdf: Lanes, deficit: Lanes, gini: tuple[Lanes, Lanes]) -> Lanes:
    """E|X - y| - E|X - X'|/2, from error = y - mean and deficit = E[mean - X; X <= y].

    `gini` is E|X - X'|/2 and the CRPS at `edge`, the end of the support nearer to the mean. Beside that end
    the score can be far smaller than the mean's distance, so there it is measured from the end.
    """
    slope = fma(2.0, cdf, -1.0)
    score = where(
        abs(y - edge) < 1.0, fma(y - edge, slope, gini[1]), fma(error, slope, 2.0 * deficit - gini[0])
    )
    return where(abs(y) < INF, score, INF)


@inline
def error(y: Lanes, mean: Lanes) -> Lanes:
    return y - mean


@inline
def std(variance: Lanes) -> Lanes:
    return sqrt(variance)


@inline
def _last_outside(quantile: Lanes, tail_side: Lanes) -> Lanes:
    """The count after which the tail starts or ends, with the quantile itself left out of it."""
    return where(tail_side > 0.0, quantile, quantile - 1.0)


@inline
def _beyond(tail_side: Lanes, quantile_error: Lanes, deficit: Lanes, log_cdf: Lanes, log_sf: Lanes) -> Lanes:
    return maximum(
        0.0, fma(-tail_side * quantile_error, exp(where(tail_side > 0.0, log_sf, log_cdf)), deficit)
    )


@inline
def first_guess(level: Lanes, mean: Lanes, std: Lanes, lean: Lanes) -> Lanes:
    """The Cornish-Fisher quantile. `lean` is the third cumulant over the variance."""
    z = normal_quantile(level)
    return floor(mean + z * std + (z * z - 1.0) * lean / 6.0 + 0.5)


@outline
def _newton(level: Lanes, count: Lanes, jump: Jump) -> Lanes:
    """Where the log of the nearer tail, continued in a straight line through the jump, reaches the level."""
    upper = level > 0.5
    rise = log(where(upper, (1.0 - jump.end) / (1.0 - level), level / jump.end))
    return -floor(-count - rise / log1p(jump.mass / where(upper, 1.0 - jump.end, jump.start)))


def _quantile(cut: Any, log_factor: Any, side_and_ratio: Any, log_mass: Any) -> Callable[..., Lanes]:
    @outline
    def quantile(level: Lanes, first_guess: Lanes, law: Law, top: Lanes, mean: Lanes, std: Lanes) -> Lanes:
        """Newton's method in a bracket. Should it stall, halving the bracket's encoding ends any search."""
        target = fma(-_TIE, minimum(level, 1.0 - level), level)
        short, enough = splat(-1.0), where(level > 0.0, top, 0.0)
        guess, active = first_guess, (level > 0.0) & (level < 1.0) & (std > 0.0)
        for step in range(_NEWTON_STEPS + _BISECTIONS):
            middle = floor(from_bits((as_bits(short + 2.0) + as_bits(enough + 2.0)) >> 1)) - 2.0
            middle = maximum(short + 1.0, middle)
            active &= (short < middle) & (middle < enough)
            if not any_lane(active):
                break
            trusted = (abs(guess) < INF) & (step < _NEWTON_STEPS)
            count = where(trusted, minimum(enough, maximum(short + 1.0, guess)), middle)
            place = cut(inner_count(count, splat(0.0), top), splat(0.0), law)
            found = tail(log_factor(place), side_and_ratio(place))
            here = jump(count, top, log_mass(count, found.log_factor, law), found)
            beyond, reached = here.start >= target, here.end >= target
            short = where(active & ~beyond, where(reached, count - 1.0, count), short)
            enough = where(active & reached, where(beyond, count - 1.0, count), enough)
            guess = _newton(level, count, here)
        return where(std > 0.0, enough, mean)

    return quantile


def count_formulas(cut: Any, log_factor: Any, side_and_ratio: Any, log_mass: Any) -> Formulas:
    """A family's formulas, from these four, whose arguments must be as `_quantile` passes them.

    The family adds `law`, `mean`, `variance`, `lean`, `deficit` and `gini`.
    """
    return Formulas(
        *(count, inner_count, cut, log_factor, side_and_ratio, log_mass, tail, jump),
        *(cdf, cdf_left, logpdf, crps, error, std, first_guess),
        quantile=_quantile(cut, log_factor, side_and_ratio, log_mass),
        log_cdf=term(_log_below, shift=1.0),
        log_sf=term(_log_from, shift=1.0),
        log_cdf_left=term(_log_below, shift=_next_above),
        log_sf_left=term(_log_from, shift=_next_above),
        shortfall=from_overhang,
        beyond=term(_beyond, y=_last_outside, quantile_error=term("error", y="quantile")),
        rps="crps",
        shift=0.0,
        edge=0.0,
        top=INF,
    )
