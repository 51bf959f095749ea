"""Minimise one function of one variable in each of many rows at once."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastscore.stats.inputs import Floats

_GOLDEN = (math.sqrt(5) - 1) / 2
_STEPS = 44  # leave 1e-9 of the bracket


def minimise(function: Callable[[Floats], NDArray[np.floating]], grid: Floats) -> Floats:
    """The best of the `grid` (points in order, by rows), refined between its neighbours by golden section.

    Golden section needs no derivative, and is not troubled by kinks, ties or infinite values.
    """

    def cost(points: Floats) -> Floats:
        values = function(points)
        return np.where(np.isnan(values), np.inf, values)

    costs = np.array([cost(points) for points in grid])
    best = np.take_along_axis(grid, costs.argmin(axis=0)[None], axis=0)[0]
    far = np.where(grid < best, grid, grid[0]).max(axis=0)
    near = np.where(grid > best, grid, grid[-1]).min(axis=0)
    # The inner point lies a golden share of the way from `far` to `near`, and the next one mirrors it.
    inner = far + _GOLDEN * (near - far)
    inner_cost = cost(inner)
    for _ in range(_STEPS):
        trial = far + _GOLDEN * (inner - far)
        trial_cost = cost(trial)
        better = trial_cost < inner_cost
        far, near = np.where(better, far, near), np.where(better, inner, trial)
        inner, inner_cost = np.where(better, trial, inner), np.minimum(trial_cost, inner_cost)
    return np.where(inner_cost < costs.min(axis=0), inner, best)
