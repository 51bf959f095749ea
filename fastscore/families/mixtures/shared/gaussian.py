"""A Gaussian kernel density on a shared sample: tables of the log density, the log tail and the CRPS.

Each table is fitted to sums over the condensed sample, and those sums serve wherever it has no piece.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastscore.compilation import Kernel, float64, inline, kind_of, outline, reads, writes
from fastscore.compilation.lanes import WIDTH, Bits, Lanes, any_lane, fma, maximum, splat, where
from fastscore.compilation.memory import gather, load, store
from fastscore.families.formulas import Formulas, term
from fastscore.families.mixtures.shared.condensed import (
    DENSITY,
    EXCESS,
    TAIL,
    Condensed,
    cluster_ends,
    condense,
    flank,
)
from fastscore.families.mixtures.shared.pieces import Pieces, fit_pieces, piece_value
from fastscore.families.mixtures.shared.sample import Sample, bare_beyond, bare_crps, bare_quantile, extremes
from fastscore.families.mixtures.shared.search import Floats, Search, count_up_to
from fastscore.families.mixtures.split import Split, in_void, log_side, newton_step, void_step
from fastscore.special.elementary import INF, NAN, exp, log, log1p
from fastscore.special.normal import bell, normal_quantile
from fastscore.special.roots import Probe, either, solver

_CRPS = 3  # a quantity beside those of `flank`
_TOLERANCE = 2e-12
_LEFT, _RIGHT = -1, 1


class Curve(NamedTuple):
    """One quantity as a function of x. The tail is the lower one below `median`, and else the upper."""

    quantity: int
    sample: Sample
    nodes: Condensed
    width: float
    median: float


class Table(NamedTuple):
    pieces: Pieces
    curve: Curve


@inline
def _flanks(curve: Curve, origin: Lanes, offset: Lanes) -> tuple[Bits, Split, Lanes, Lanes]:
    """The cut at origin + offset, the sums on each side in place of the crossing tails, and their logs."""
    passed = count_up_to(curve.nodes.boxes, origin + offset)
    left_t, left = flank(curve.nodes, passed, origin, offset, curve.width, _LEFT, curve.quantity)
    right_t, right = flank(curve.nodes, passed, origin, offset, curve.width, _RIGHT, curve.quantity)
    cut = gather(curve.nodes.cuts, passed, 0)
    below = gather(curve.sample.below, cut, 0)
    split = Split(below, curve.sample.size - below, bell(left_t) * left, bell(right_t) * right)
    return cut, split, fma(-0.5 * left_t, left_t, log(left)), fma(-0.5 * right_t, right_t, log(right))


@outline
def _summed(curve: Curve, origin: Lanes, offset: Lanes) -> Lanes:
    cut, split, left, right = _flanks(curve, origin, offset)
    size = curve.sample.size
    if curve.quantity >= EXCESS:
        excess = (split.crossing_left + split.crossing_right) * (curve.width / size)
        return excess + bare_crps(curve.sample, cut, origin, offset) if curve.quantity == _CRPS else excess
    larger = maximum(left, right) - log(splat(size))
    if curve.quantity == DENSITY:
        return where(larger > -INF, larger + log1p(exp(-abs(left - right))), larger) - log(splat(curve.width))
    inside = log_side(split, where(origin < curve.median, -1.0, 1.0))
    return where((split.left == 0.0) | (split.right == 0.0), larger, inside)


def _sum_rows(curve: Curve, origins: Any, offsets: Any, results: Any) -> None:
    for row in range(0, len(results), WIDTH):
        store(results, row, _summed(curve, load(origins, row), load(offsets, row)))


@functools.cache
def _sum_kernel(curve_kind: Any) -> Kernel:
    return Kernel(_sum_rows, (curve_kind, reads(float64), reads(float64), writes(float64)))


def _evaluate(curve: Curve, origins: Floats, offsets: Floats) -> Floats:
    points = [np.pad(part, (0, -len(part) % WIDTH), "edge") for part in (origins, offsets)]
    results = np.empty(len(points[0]))
    _sum_kernel(kind_of(curve))(curve, *points, results)
    return results[: len(origins)]


def _first_edges(sample: Sample, median: float) -> Floats:
    """Edges between which no feature can hide: a few bandwidths apart in clusters, and doubling outside."""
    values, (first, last) = sample.values, cluster_ends(sample)
    steps = np.diff(np.floor((values - first) / (2 * sample.bandwidth)), prepend=-1)
    outside = sample.bandwidth * 2.0 ** np.arange(21)
    inside = values[(steps != 0) | (values == first) | (values == last)]
    return np.unique(np.concatenate([values[0] - outside, inside, [median], values[-1] + outside]))


def _half_pair_excess(curve: Curve) -> float:
    """Half of what smoothing adds to E|X - X'|: the mean excess at the sample's values, at sqrt(2) widths."""
    sample, nodes = curve.sample, curve.nodes
    wider = curve._replace(quantity=EXCESS, width=math.sqrt(2) * curve.width)
    excess = np.sum(nodes.weights[1:-1] * _evaluate(wider, nodes.bases[1:-1], nodes.offsets[1:-1]))
    # Within a box the excess was continued smoothly, which also counts the distances between its values.
    cuts, inner = np.unique(nodes.cuts), sample.below[1:-1]
    before, after = (np.repeat(sample.below[ends], np.diff(cuts))[:-1] for ends in (cuts[:-1], cuts[1:]))
    distances = 2 * np.sum((inner - before) * (after - inner) / sample.size * np.diff(sample.values))
    return float(excess - distances) / (2 * sample.size)


def gaussian_tables(sample: Sample) -> dict[str, Callable[[], Any]]:
    median = float(sample.padded[np.searchsorted(sample.below, sample.size / 2)])
    curve, edges = (
        Curve(DENSITY, sample, condense(sample), sample.bandwidth, median),
        _first_edges(sample, median),
    )

    def table(quantity: int, tolerance: Callable[[Floats], Floats]) -> Table:
        chosen = curve._replace(quantity=quantity)
        return Table(fit_pieces(functools.partial(_evaluate, chosen), edges, tolerance), chosen)

    def of_logs(least: Floats) -> Floats:
        return _TOLERANCE * np.maximum(1, least / 100)

    return {
        "densities": lambda: table(DENSITY, of_logs),
        "tails": lambda: table(TAIL, of_logs),
        "scores": lambda: table(_CRPS, lambda least: _TOLERANCE / 4 * least),
        "half_pair_excess": lambda: _half_pair_excess(curve),
    }


@inline
def look_up(x: Lanes, table: Table) -> Lanes:
    result = piece_value(table.pieces, x)
    absent = result != result
    if any_lane(absent):
        result = where(absent, _summed(table.curve, where(absent, x, NAN), splat(0.0)), result)
    return result


@inline
def cdf(x: Lanes, tails: Table, near_tail: Lanes) -> Lanes:
    return where(x < tails.curve.median, exp(near_tail), 1.0 - exp(near_tail))


@inline
def log_tail(x: Lanes, tails: Table, near_tail: Lanes, direction: Lanes) -> Lanes:
    return where((x < tails.curve.median) ^ (direction > 0.0), near_tail, log1p(-exp(near_tail)))


@inline
def standard_crps(x: Lanes, scores: Table, half_pair_excess: float) -> Lanes:
    return look_up(x, scores) - half_pair_excess


@inline
def beyond(quantile: Lanes, tail_side: Lanes, tails: Table, distances: Floats) -> Lanes:
    sample, nodes, width, median = (
        tails.curve.sample,
        tails.curve.nodes,
        tails.curve.width,
        tails.curve.median,
    )
    cut, split, _, _ = _flanks(Curve(EXCESS, sample, nodes, width, median), quantile, splat(0.0))
    excess = (split.crossing_left + split.crossing_right) * (width / sample.size)
    return fma(0.5, excess, bare_beyond(sample, distances, cut, quantile, tail_side))


@inline
def _probe(x: Lanes, problem: tuple[Table, Table, Lanes, Lanes, Lanes]) -> Probe:
    densities, tails, level, direction, log_target = problem
    log_density, own = look_up(x, densities), log_tail(x, tails, look_up(x, tails), direction)
    gap, run = direction * (log_target - own), exp(own - log_density)
    probe = Probe(gap, -gap * run, abs(gap) < 1e-9)
    flat = probe.settled & (run > 300.0 * tails.curve.width)
    if any_lane(flat):  # here the table's own error would move the quantile
        _, split, left, right = _flanks(tails.curve, where(flat, x, NAN), splat(0.0))
        exact = newton_step(split, exp(log_density) * tails.curve.sample.size, level)
        return either(flat, either(in_void(split, level), void_step(right, left), exact), probe)
    return probe


_solve = solver(_probe)


@inline
def standard_quantile(level: Lanes, densities: Table, tails: Table, ranks: Search) -> Lanes:
    sample, lower = tails.curve.sample, level <= 0.5
    shift, (first, last) = sample.bandwidth * normal_quantile(level), extremes(sample)
    problem = densities, tails, level, where(lower, -1.0, 1.0), log(where(lower, level, 1.0 - level))
    start, inside = bare_quantile(sample, ranks, level), (level > 0.0) & (level < 1.0)
    return _solve(problem, first + shift, last + shift, start, inside)


GAUSSIAN = Formulas(
    *(cdf, standard_crps, standard_quantile, beyond),
    standard_logpdf=term(look_up, table="densities"),
    near_tail=term(look_up, table="tails"),
    log_cdf=term(log_tail, direction=-1.0),
    log_sf=term(log_tail, direction=1.0),
)
