"""Cases that lie on any number of axes, as on a grid, and their weights."""

from typing import Any

import numpy as np

from fastscore.scoring.feeds import unmasked
from fastscore.stats.inputs import Floats, as_floats, as_series, check_lengths, refuse


def flattened(
    y: Any, name: str, forecasts: Any, weights: Any, *, has_members: bool = False
) -> tuple[Any, ...]:
    """The three with one row a case. Forecasts have the outcomes' shape, and their members on one more axis.

    Weights broadcast, but need every axis: on a square grid, a missing one could be either.
    """
    if not isinstance(y, np.ndarray | list | tuple) or np.ndim(y) < 2:
        return y, forecasts, weights
    y, forecasts = (
        as_floats(n, v) if isinstance(v, list | tuple) else v for n, v in (("y", y), (name, forecasts))
    )
    y, forecasts = np.asarray(unmasked(y)), np.asarray(unmasked(forecasts))
    if not (has_members and forecasts.ndim == 1):  # which all cases share
        if forecasts.shape[: forecasts.ndim - has_members] != y.shape:
            members = ", and its members on one more axis" * has_members
            raise ValueError(f"{name} must have the shape of y, {y.shape}{members}, not {forecasts.shape}")
        forecasts = forecasts.reshape(y.size, *forecasts.shape[y.ndim :])
    if weights is not None:
        weights = as_floats("weights", weights)
        sizes = zip(weights.shape, y.shape, strict=False)
        if weights.ndim not in (0, y.ndim) or any(own not in (1, size) for own, size in sizes):
            raise ValueError(
                f"weights must have each axis of y, {y.shape}, in its length or in length 1, "
                f"not {weights.shape}: add axes as in weights[:, None]"
            )
        weights = np.broadcast_to(weights, y.shape).ravel()
    return y.ravel(), forecasts, weights


def case_weights(weights: Any, y: Floats) -> Floats:
    """A weight for each case, at most 1. One of 0 is NaN, since such a case is as good as missing."""
    if weights is None:
        return np.ones(len(y))
    given = as_series("weights", np.full(len(y), weights) if np.ndim(weights) == 0 else weights)
    check_lengths(y=y, weights=given)
    refuse("weights", given, (given < 0) | np.isinf(given), "be finite and at least 0")
    return np.where(given > 0, given, np.nan) / np.max(given, where=given > 0, initial=np.finfo(float).tiny)
