"""Expectations under a forecast of any family, from its quantiles, CDF and density.

Quantiles cut each row's line into cells. Within a cell, Gauss-Legendre nodes must reproduce the probability
that the CDF gives. A cell where they do not holds an atom, a kink or a gap, and is halved at its median.
All arrays have the forecast's rows along their last axis.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fastscore.families import Ensemble, Forecast, Histogram
from fastscore.families.prepared import shared_sample
from fastscore.modelling.rows import ITEMS_AT_ONCE, padded, shares
from fastscore.scoring.arrays import apply_method
from fastscore.stats.inputs import Floats

LEVELS = ndtr(np.linspace(-8, 8, 65))[:, None]  # as far into the upper tail as a float can say

# An even number, so that no node is a cell's middle, where an atom is likelier than elsewhere.
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(6)
_ROWS_AT_ONCE = 128
_MOST_KNOTS, _MOST_HALVINGS = 4096, 14
_FAR_TAIL, _FAR_SHARE = 1e-14, 1e-4

Integrand = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Quadrature:
    """`points` and `weights` stand for the distribution. They start with the cells' nodes, cell by cell."""

    points: Floats
    weights: Floats
    knots: Floats
    forecast: Forecast | None = None  # None where there are only atoms

    def expect(self, integrand: Integrand, kink: Floats | None = None) -> Floats:
        """Each row's expectation. `kink` is a point in each row at which the integrand need not be smooth."""
        terms = self.weights * integrand(self.points)
        if kink is None or self.forecast is None:
            return terms.sum(axis=0)
        rows = np.arange(len(kink))
        cell = np.clip((self.knots <= kink).sum(axis=0) - 1, 0, len(self.knots) - 2)
        start, end = self.knots[cell, rows], self.knots[cell + 1, rows]
        nodes = cell * len(_NODES) + np.arange(len(_NODES))[:, None]
        split = (start < kink) & (kink < end) & self.weights[nodes, rows].all(axis=0)
        points, weights = _nodes(self.forecast, np.stack([start, np.where(split, kink, start), end]))
        halves = (weights * integrand(points.reshape(-1, len(rows))).reshape(points.shape)).sum(axis=0)
        terms[nodes, rows] = np.where(split, halves, terms[nodes, rows])
        return terms.sum(axis=0)

    def check_tails(self, integrand: Integrand, what: str) -> None:
        """Refuse an expectation that the far tails decide, since it leaves out all that lies beyond them."""
        order = np.argsort(self.points, axis=0)
        weights = np.take_along_axis(self.weights, order, axis=0)
        terms = np.abs(weights * np.take_along_axis(integrand(self.points), order, axis=0))
        beyond = np.minimum(weights.cumsum(axis=0), weights[::-1].cumsum(axis=0)[::-1])
        far, total = np.where(beyond < _FAR_TAIL, terms, 0.0).sum(axis=0), terms.sum(axis=0)
        if not (np.isfinite(total) & (far <= _FAR_SHARE * total)).all():
            raise ValueError(f"{what} is not finite, or depends on tails with a probability below 1e-14")


def rows_at_once(forecast: Forecast) -> int:
    """Even a shared ensemble needs a point for each member in each row."""
    members = shared_sample(forecast.members) if isinstance(forecast, Ensemble) else None
    return _ROWS_AT_ONCE if members is None else min(_ROWS_AT_ONCE, ITEMS_AT_ONCE // len(members))


def landmarks(forecast: Forecast, rows: int, levels: Floats = LEVELS) -> Floats:
    return np.broadcast_to(forecast.quantile(levels), (len(levels), rows))


def quadrature(forecast: Forecast, rows: int, breaks: Floats | None = None) -> Quadrature:
    """`breaks` are points at which an integrand need not be smooth."""
    if isinstance(forecast, Ensemble):
        points = forecast.loc + forecast.scale * padded(forecast.members) + np.zeros(rows)
        weights = np.where(
            np.isnan(points), 0.0, 1.0 if forecast.weights is None else padded(forecast.weights)
        )
        return _finished(points, shares(weights), points[:0], None)

    knots = landmarks(forecast, rows)
    if isinstance(forecast, Histogram):
        breaks = padded(forecast.edges)
    if breaks is not None:
        knots = _merged(knots, np.fmin(np.fmax(breaks, knots[0]), knots[-1]))
    tolerance = 1e-15 if forecast.discrete else 1e-11
    for halvings_left in range(_MOST_HALVINGS, -1, -1):
        upto, below = forecast.cdf(knots), apply_method("cdf_left", knots, forecast)
        distinct = np.diff(knots, axis=0, prepend=-np.inf) > 0
        masses = np.where(distinct[1:], np.maximum(below[1:] - upto[:-1], 0.0), 0.0)
        points, weights = _nodes(forecast, knots)
        rough = ~(np.abs(weights.sum(axis=1) - masses) <= tolerance)
        cells = np.argsort(~rough, axis=0, kind="stable")[: rough.sum(axis=0).max()]
        lumps = np.take_along_axis(np.where(rough, masses, 0.0), cells, axis=0)
        medians = forecast.quantile(
            np.minimum(np.take_along_axis(upto, cells, axis=0) + lumps / 2, LEVELS[-1])
        )
        halved = (lumps > tolerance) & (distinct.sum(axis=0) <= _MOST_KNOTS // 2)
        if not halvings_left or not halved.any():
            break
        knots = _merged(knots, np.where(halved, medians, knots[0]))

    # What is still rough counts as an atom at its median.
    atoms = np.where(distinct, upto - below, 0.0)
    has_atoms, weights = atoms.any(axis=1), np.where(rough[:, None], 0.0, weights)
    points, weights = (part.reshape(-1, rows) for part in (points, weights))
    smooth = slice(None if weights.any() else 0)
    return _finished(
        np.concatenate([points[smooth], knots[has_atoms], medians]),
        np.concatenate([weights[smooth], atoms[has_atoms], lumps]),
        knots,
        forecast if weights.any() else None,
    )


def _nodes(forecast: Forecast, knots: Floats) -> tuple[Floats, Floats]:
    """Points and weights, as cells by nodes by rows."""
    half_widths = np.diff(knots, axis=0)[:, None] / 2
    points = knots[:-1, None] + half_widths * (1 + _NODES[:, None])
    if isinstance(forecast, Histogram):  # even within a cell, but its pdf is a whole bin's probability
        return points, np.diff(forecast.cdf(knots), axis=0)[:, None] * _NODE_WEIGHTS[:, None] / 2
    if forecast.discrete:
        return points, np.zeros(points.shape)
    weights = half_widths * _NODE_WEIGHTS[:, None] * forecast.pdf(points)
    return points, np.where(half_widths > 0, weights, 0.0)


def _merged(knots: Floats, more: Floats) -> Floats:
    """All of them in order. Rows with fewer distinct ones repeat their last."""
    merged = np.sort(np.concatenate([knots, more]), axis=0)
    repeated = np.diff(merged, axis=0, prepend=-np.inf) == 0
    merged = np.sort(np.where(repeated, merged[-1], merged), axis=0)
    return merged[: max(2, (~repeated).sum(axis=0).max())]


def _finished(points: Floats, weights: Floats, knots: Floats, forecast: Forecast | None) -> Quadrature:
    # A point without weight may lie where an integrand is undefined, so it moves to the heaviest one.
    heaviest = np.take_along_axis(points, weights.argmax(axis=0)[None], axis=0)
    return Quadrature(np.where(weights > 0, points, heaviest), weights, knots, forecast)
