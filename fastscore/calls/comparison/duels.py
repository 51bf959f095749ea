"""Wins case by case, for a comparison with neither times nor units. They are counted where the rows are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.stats.inputs import Floats


class Meetings(NamedTuple):
    """For each group and two models that meet in it: one of its cases, the models, and their sums."""

    cases: NDArray[np.intp]
    first: NDArray[np.intp]
    second: NDArray[np.intp]
    sums: list[
        Floats
    ]  # the first model's wins on each score, and then the weight of the cases that they share


def meetings(
    groups: NDArray, scored: NDArray[np.bool_], losses: Sequence[Floats], weights: Floats
) -> Meetings:
    """`scored` and each of the `losses` are models x cases, and `groups` numbers each case's group."""
    order = np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    scored, losses, weights = scored[:, order], [own[:, order] for own in losses], weights[order]
    parts = [np.zeros((len(losses) + 4, 0))]
    for model in range(len(scored) - 1) if len(order) else ():
        met = np.where(scored[model] & scored[model + 1 :], weights, 0.0)
        wins = [
            met * ((own[model] < own[model + 1 :]) + (own[model] == own[model + 1 :]) / 2) for own in losses
        ]
        sums = np.add.reduceat(np.stack([*wins, met]), starts, axis=2)
        rival, group = np.nonzero(sums[-1])
        parts.append(
            np.vstack(
                [order[starts[group]], np.full(len(rival), model), model + 1 + rival, sums[:, rival, group]]
            )
        )
    found = np.hstack(parts)
    cases, first, second = found[:3].astype(np.intp)
    return Meetings(cases, first, second, list(found[3:]))


@dataclass(frozen=True)
class Duels:
    """For each group and two models that meet in it, the first one's share of wins on each score."""

    groups: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    first: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    second: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    shares: dict[str, Floats] = field(default_factory=dict)

    def wins(self, score: str, groups: NDArray[np.intp], a: NDArray[np.intp], b: NDArray[np.intp]) -> Floats:
        """The share of their shared cases in which each of `a` beats the same of `b`, as pairs x groups."""
        shape = [
            1 + max(each.max(initial=0) for each in both)
            for both in ((groups, self.groups), (a, self.first), (b, self.second))
        ]
        known = np.ravel_multi_index((self.groups, self.first, self.second), shape)
        wanted = np.ravel_multi_index((groups, a[:, None], b[:, None]), shape)
        order = np.argsort(known)
        places = np.searchsorted(known[order], wanted)
        found = np.append(known[order], -1)[places] == wanted
        return np.where(found, np.append(self.shares[score][order], np.nan)[places], np.nan)
