"""Terms shared by the families that join two halves of one symmetric law, at different scales, at `loc`.

A family describes its half H >= 0. As functions of z: `half_tail`, P(H > |z|); `log_half_tail`;
`half_head`, the rest, which must be exact near 0; `half_logpdf`; and `half_overhang`, the integral of
that tail beyond |z|. Of the quantile's `piece`: `piece_distance`; `tail_mean`, E[H | H > that]; and
`head_moment`, E[H; H < that]. As constants: `half_mean`, and `half_crps`, the CRPS of H at 0.
"""

from typing import NamedTuple

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, fma, maximum, minimum, where
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.special.elementary import INF, log, log1p


class Piece(NamedTuple):
    """The piece that holds a quantile, and the shares of its mass inside and outside that point."""

    side: Lanes
    scale: Lanes
    mass: Lanes
    other_moment: Lanes  # the other piece's mass times its scale
    head: Lanes
    tail: Lanes


@inline
def on_right(y: Lanes, loc: Lanes, scale_left: Lanes, scale_right: Lanes) -> Mask:
    """The mode belongs to the wider piece, since the other may be empty."""
    return (y > loc) | ((y == loc) & (scale_right >= scale_left))


@inline
def scale(on_right: Mask, scale_left: Lanes, scale_right: Lanes) -> Lanes:
    """The scale of the outcome's piece."""
    return where(on_right, scale_right, scale_left)


@inline
def other_scale(on_right: Mask, scale_left: Lanes, scale_right: Lanes) -> Lanes:
    return where(on_right, scale_left, scale_right)


@inline
def masses(scale: Lanes, other_scale: Lanes) -> tuple[Lanes, Lanes]:
    """The masses of the two pieces, from a ratio, since the sum of the scales may overflow."""
    ratio = minimum(minimum(scale, other_scale) / maximum(scale, other_scale), 1.0)
    major = 1.0 / (1.0 + ratio)
    wider = scale >= other_scale
    return where(wider, major, ratio * major), where(wider, ratio * major, major)


@inline
def log_total_scale(scale_left: Lanes, scale_right: Lanes) -> Lanes:
    wide = maximum(scale_left, scale_right)
    return log(wide) + log1p(minimum(minimum(scale_left, scale_right) / wide, 1.0))


@inline
def cdf(on_right: Mask, inner_mass: Lanes, outer_mass: Lanes) -> Lanes:
    return where(on_right, inner_mass, outer_mass)


@inline
def log_cdf(on_right: Mask, log_tails: tuple[Lanes, Lanes]) -> Lanes:
    return where(on_right, log_tails[0], log_tails[1])


@inline
def log_sf(on_right: Mask, log_tails: tuple[Lanes, Lanes]) -> Lanes:
    return log_cdf(~on_right, log_tails)


@inline
def crps(
    y: Lanes,
    loc: Lanes,
    z: Lanes,
    scale: Lanes,
    other_scale: Lanes,
    masses: tuple[Lanes, Lanes],
    half_overhang: Lanes,
    half_mean: Lanes,
    half_crps: Lanes,
) -> Lanes:
    mass, other_mass = masses
    own = mass * fma(2.0, half_overhang - half_mean, half_crps * mass)
    inside = where(abs(z) < INF, scale * (abs(z) + own), abs(y - loc))
    return fma(half_crps * other_mass * other_mass, other_scale, inside)


@inline
def logpdf(scale: Lanes, atom: Mask, log_total_scale: Lanes, half_logpdf: Lanes) -> Lanes:
    return where(scale > 0.0, half_logpdf - log_total_scale, where(atom, 0.0, -INF))


@inline
def outer_mass(masses: tuple[Lanes, Lanes], half_tail: Lanes) -> Lanes:
    """The mass beyond y, seen from the mode."""
    return masses[0] * half_tail


@inline
def inner_mass(masses: tuple[Lanes, Lanes], outer_mass: Lanes, half_head: Lanes) -> Lanes:
    """All the rest, which is small where y is near the mode and the other piece is narrow."""
    return where(outer_mass > 0.75, fma(masses[0], half_head, masses[1]), 1.0 - outer_mass)


@inline
def log_tails(
    scale: Lanes, log_total_scale: Lanes, inner_mass: Lanes, outer_mass: Lanes, log_half_tail: Lanes
) -> tuple[Lanes, Lanes]:
    """The logs of the inner and the outer mass."""
    far, small = log_half_tail + (log(scale) - log_total_scale), outer_mass < 0.5
    log_outer = where(small, where(scale > 0.0, far, -INF), log1p(-inner_mass))
    return where(small, log1p(-outer_mass), log(inner_mass)), log_outer


@inline
def piece(level: Lanes, scale_left: Lanes, scale_right: Lanes) -> Piece:
    left_mass, right_mass = masses(scale_left, scale_right)
    past_mode = where(level < 0.5, level - left_mass, right_mass - (1.0 - level))
    right = past_mode > 0.0
    mass = where(right, right_mass, left_mass)
    return Piece(
        where(right, 1.0, -1.0),
        where(right, scale_right, scale_left),
        mass,
        where(right, left_mass * scale_left, right_mass * scale_right),
        where(mass > 0.0, abs(past_mode) / mass, 1.0),
        where(mass > 0.0, where(right, 1.0 - level, level) / mass, 0.0),
    )


@inline
def quantile(loc: Lanes, piece: Piece, piece_distance: Lanes) -> Lanes:
    return where(piece.scale == 0.0, loc, fma(piece.side * piece.scale, piece_distance, loc))


@inline
def shortfall(
    loc: Lanes,
    tail_side: Lanes,
    tail_mass: Lanes,
    piece: Piece,
    tail_mean: Lanes,
    head_moment: Lanes,
    half_mean: Lanes,
) -> Lanes:
    across = fma(piece.mass * head_moment, piece.scale, -half_mean * piece.other_moment) / tail_mass
    return fma(piece.side, where(piece.side == tail_side, piece.scale * tail_mean, across), loc)


@inline
def mean(loc: Lanes, scale_left: Lanes, scale_right: Lanes, half_mean: Lanes) -> Lanes:
    return fma(half_mean, scale_right - scale_left, loc)


TWO_PIECE = LOCATION_SCALE.extended(
    *(on_right, scale, other_scale, masses, log_total_scale, outer_mass, inner_mass, log_tails, piece),
    *(crps, logpdf, cdf, log_cdf, log_sf, quantile, shortfall, mean),
)
