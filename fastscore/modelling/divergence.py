"""How far one forecast is from another."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import rel_entr

from fastscore.families import Categorical, Forecast, Histogram, Normal
from fastscore.families.domains import ANY_NUMBER
from fastscore.families.parameters import point
from fastscore.modelling.quadrature import landmarks, quadrature, rows_at_once
from fastscore.modelling.rows import Rows, map_rows, padded, shares
from fastscore.scoring.alignment import by_label
from fastscore.scoring.arrays import apply
from fastscore.scoring.atoms import is_atom
from fastscore.stats.inputs import Floats

_SIMPLE_ROWS_AT_ONCE = 1 << 16
_MOST_AT_AN_END = 1e-5
_ENDS = np.array([[0.0], [1.0]])


@by_label("p", "q", result="rows")
def kl_divergence(p: Forecast, q: Forecast) -> Any:
    """For each row, the Kullback-Leibler divergence E_p[log p - log q], in nats.

    It is how much higher q's expected log score is than p's when p is the truth: infinite where p gives
    weight to outcomes, or mass to a point, that q does not.

    Args:
        p, q: two forecasts made of arrays. Neither may be an `Ensemble` or `Quantiles`.

    Examples:
        >>> import fastscore as fs
        >>> fs.kl_divergence(fs.Normal(loc=[0, 1], scale=1), fs.Normal(loc=0, scale=1)).round(3)
        array([0. , 0.5])
    """
    with np.errstate(all="ignore"):
        if isinstance(p, Normal) and isinstance(q, Normal):
            return map_rows(_between_normals, [p, q], _SIMPLE_ROWS_AT_ONCE)
        if isinstance(p, Categorical | Histogram) and type(q) is type(p) and _classes(p) == _classes(q):
            return map_rows(_between_classes, [p, q], _SIMPLE_ROWS_AT_ONCE)
        if isinstance(p, Categorical) and isinstance(q, Categorical) and (order := _order_in(q, p)):
            return map_rows(partial(_between_classes, order=order), [p, q], _SIMPLE_ROWS_AT_ONCE)
        if isinstance(p, Histogram) or isinstance(q, Histogram):
            raise ValueError("a Histogram has a divergence only from a Histogram with the same edges")
        return map_rows(_by_quadrature, [p, q], rows_at_once(p))


def _between_normals(rows: Rows, p: Normal, q: Normal) -> Floats:
    p_loc, p_scale, q_loc, q_scale = (np.asarray(x, np.float64) for x in (p.loc, p.scale, q.loc, q.scale))
    log_ratio = np.log(p_scale) - np.log(q_scale)
    divergence = np.expm1(2 * log_ratio) / 2 - log_ratio + ((p_loc - q_loc) / q_scale) ** 2 / 2
    same = (p_loc == q_loc) & (p_scale == q_scale)
    return np.where(same, 0.0, np.where((p_scale == 0) | (q_scale == 0), np.inf, divergence))


def _classes(forecast: Forecast) -> Any:
    classes = forecast.given["edges" if isinstance(forecast, Histogram) else "categories"]
    return classes.to_pylist() if hasattr(classes, "to_pylist") else np.asarray(classes, object).tolist()


def _order_in(q: Categorical, p: Categorical) -> list[int] | None:
    """Where q lists each of p's categories, if both list the same ones for all rows."""
    own, others = _classes(p), _classes(q)
    is_shared = all(
        isinstance(one, list) and not any(isinstance(x, list) for x in one) for one in (own, others)
    )
    if is_shared and len(own) == len(others) and set(own) == set(others):
        return [others.index(category) for category in own]
    return None


def _between_classes(rows: Rows, p: Forecast, q: Forecast, order: Any = slice(None)) -> Floats:
    return rel_entr(shares(padded(p.probs)), shares(padded(q.probs))[order]).sum(axis=0)


def _by_quadrature(rows: Rows, p: Forecast, q: Forecast) -> Floats:
    p_ends, q_ends = landmarks(p, len(rows), _ENDS), landmarks(q, len(rows), _ENDS)
    distribution = quadrature(p, len(rows), breaks=np.concatenate([q_ends, landmarks(q, len(rows))]))
    atoms = _atoms(p, distribution.points)
    # Near a pole, points round onto the end of the support, where a density says nothing.
    inside = np.clip(distribution.points, *np.nextafter(p_ends, p_ends[::-1]))
    points = np.where(atoms, distribution.points, inside)
    log_p, log_q = p.logpdf(points), q.logpdf(points)
    unmatched = (log_q == -np.inf) | (atoms & ~_atoms(q, points))
    infinite = unmatched.any(axis=0) | (p_ends[0] < q_ends[0]) | (p_ends[1] > q_ends[1])
    log_ratios = np.where(infinite, 0.0, log_p - log_q)
    if (distribution.expect(lambda y: (y != points) & (log_ratios != 0)) > _MOST_AT_AN_END).any():
        raise ValueError("p has too much probability within rounding error of an end of its support")
    distribution.check_tails(lambda _: np.abs(log_ratios) + 1e-6, "the divergence")
    return np.where(infinite, np.inf, np.maximum(distribution.expect(lambda _: log_ratios), 0.0))


def _atoms(forecast: Forecast, points: Floats) -> Any:
    return np.bool_(forecast.discrete) or apply(is_atom, {"y": (point(ANY_NUMBER), points)}, forecast) == 1
