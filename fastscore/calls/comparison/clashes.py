"""Keep unlike scores apart: those on different grids, and log masses from log densities."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from fastscore.calls.comparison.case_means import CaseMeans
from fastscore.calls.comparison.model_scorer import MASS, OFF_GRID, is_scored
from fastscore.calls.comparison.scores import grid_scores, log_scores
from fastscore.calls.levels_and_edges import grid_name
from fastscore.columns.status import SCORED
from fastscore.scoring.plan import Plan

# A model with other levels or bins than its rivals in this share of its cases has them by design.
_BY_DESIGN = 0.5


def without_clashes(
    cells: CaseMeans, plans: Sequence[Plan], *, are_defaults: bool
) -> tuple[CaseMeans, list[str]]:
    """The cells without what cannot be compared, and notes on what that was.

    A default score gives way if another remains. Otherwise a few forecasts may, and many are an error.
    """
    notes = []

    def can_spare(unfit: Collection[str]) -> bool:
        return are_defaults and any(name not in unfit for name in cells.means)

    def without(unfit: Sequence[str], clash: str) -> CaseMeans:
        if not can_spare(unfit):
            other = "pinball_50" if grid_name(plans[0].forecast) == "levels" else "crps"
            raise ValueError(f"cannot compare {unfit[0]}: {clash}. Use another score, such as {other}")
        notes.append(f"{unfit[0]} is left out: {clash}.")
        return replace(cells, means={name: own for name, own in cells.means.items() if name not in unfit})

    if (strays := cells.states == OFF_GRID).any():
        on_grid = [name for plan in plans for name in grid_scores(plan)]
        entered = strays | is_scored(cells.states)
        rivalled = entered & (entered.sum(axis=1, keepdims=True) > 1)
        shares = cells.cases @ strays / np.maximum(cells.cases @ rivalled, 1)
        clash = _clash_of_grids(cells, int(shares.argmax()))
        if can_spare(on_grid) or shares.max() >= _BY_DESIGN:
            cells = replace(without(on_grid, clash), states=np.where(strays, SCORED, cells.states))
        else:
            cells = replace(cells, means={n: np.where(strays, np.nan, own) for n, own in cells.means.items()})
            notes.append(f"n_off_grid counts forecasts that are left out. For example, {clash}.")
    logs = [name for name in log_scores(plans[0]) if name in cells.means]
    if logs and (clash := _clash_of_measures(cells, logs[0])):
        cells = without(logs, clash)
    return cells, notes


def _clash_of_grids(cells: CaseMeans, stray: int) -> str:
    """The first place at which the model `stray` is off the grid."""
    cell = int((cells.states[:, stray] == OFF_GRID).argmax())
    rival = int(is_scored(cells.states[cell]).argmax())
    names = " and ".join(repr(cells.models[model].as_py()) for model in sorted((stray, rival)))
    where = ", ".join(f"{name}={cells.keys[name][cell]}" for name in cells.keys.schema.names)
    return f"{names} have different quantile levels or bins at {where}"


def _clash_of_measures(cells: CaseMeans, log_score: str) -> str:
    """Why the models' log scores are not on one scale; empty if they are."""
    finite = np.isfinite(cells.means[log_score])  # a probability of 0 is as bad on any scale
    mass, density = (cells.states == MASS) & finite, (cells.states == SCORED) & finite
    for cell in np.flatnonzero(mass.any(axis=1) & density.any(axis=1))[:1]:
        one, other = (cells.models[kind[cell].argmax()].as_py() for kind in (mass, density))
        return f"for the same outcome {one!r} gives a log mass and {other!r} a log density"
    return ""
