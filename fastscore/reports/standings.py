"""Who leads each group of a comparison, and by how much."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

from fastscore.calls.comparison import Comparison
from fastscore.calls.comparison.standings import FEW_SHARED, NONE_SHARED
from fastscore.plots.groups import Row, label, rows_of


class Standing(NamedTuple):
    """A group's models on one score, the best first, and the test of the first against the second."""

    key: dict[str, Any]
    score: str
    ranked: list[Row]
    pair: Row
    alpha: float

    @property
    def leader(self) -> str:
        return model_name(self.ranked[0])

    @property
    def runner_up(self) -> str:
        return model_name(self.ranked[1])

    @property
    def by_pairs(self) -> bool:
        """Whether all models share too few cases for their means to rank them."""
        return (self.ranked[0]["note"] or "").startswith((NONE_SHARED, FEW_SHARED))

    @property
    def is_tied(self) -> bool:
        return not self.by_pairs and bool(self.ranked[0]["mean"] == self.ranked[1]["mean"])

    @property
    def gain(self) -> float:
        """On the cases that the two share, which may be more than those that ranked them."""
        return math.nan if self.pair["difference"] is None else -self.pair["difference"]

    @property
    def share(self) -> float | None:
        """How much lower the leader's mean is than the runner-up's, for a score that has ratios."""
        first, second = self.ranked[:2]
        is_ratio = (
            not self.by_pairs and second["relative_skill"] is not None and 0 < second["mean"] < math.inf
        )
        return 1 - first["mean"] / second["mean"] if is_ratio else None

    @property
    def is_clear(self) -> bool:
        return self.gain > 0 and self.pvalue is not None and self.pvalue < self.alpha

    @property
    def pvalue(self) -> float | None:
        """Adjusted for all pairs, since it was the data that picked these two."""
        return self.pair["adjusted_pvalue"]


def model_name(row: Row) -> str:
    return label(row, ["model"])


def standings(comparison: Comparison) -> dict[str, list[Standing]]:
    """For each loss, the groups in which two or more models share a case."""
    contests: dict[tuple[str, str], list[Row]] = defaultdict(list)
    pairs: dict[tuple[str, str], Row] = {}

    def contest(row: Row) -> tuple[str, str]:
        return label(row, comparison.by), row["score"]

    for row in rows_of(comparison.table):
        if row["win_rate"] is not None or row["mean"] is not None:
            contests[contest(row)].append(row)
    for row in rows_of(comparison.pairs):
        best = [model_name(each) for each in contests[contest(row)][:2]]
        if best == [label({"model": row[side]}) for side in ("model_a", "model_b")]:
            pairs[contest(row)] = row

    found: dict[str, list[Standing]] = {score: [] for score in comparison.losses}
    for (group, score), ranked in contests.items():
        if len(ranked) > 1 and (group, score) in pairs:
            key = {name: ranked[0][name] for name in comparison.by}
            found[score].append(
                Standing(key, score, ranked, pairs[group, score], 1 - comparison.settings.level)
            )
    return found
