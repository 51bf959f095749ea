"""What the data is reduced to: each model's mean scores in cells of cases.

A cell holds the cases of one group and time on which every model is in one state. So any set of models
shares whole cells, and a panel in which all models forecast everything has just one cell per time.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.grouping import group_rows
from fastscore.columns.origin import Origin
from fastscore.scoring.plan import Plan
from fastscore.scoring.pooled import Pooled
from fastscore.sources.source import Source
from fastscore.stats.inputs import Floats
from fastscore.summaries import Summary
from fastscore.summaries.layout import Layout
from fastscore.summaries.totals import summed


@dataclass(frozen=True)
class CaseMeans:
    """The rows of the arrays are cells, sorted by `keys`: the columns of their group, then the time."""

    keys: pa.RecordBatch
    models: pa.Array
    cases: NDArray[np.int64]
    states: NDArray[np.int8]  # cells x models
    means: dict[str, Floats]  # for each score, cells x models; for a pooled one, of its numerator
    crossing: list[int]  # for each model, how many of its forecasts have crossing quantiles
    pooled: Mapping[str, Pooled]
    denominators: dict[str, Floats]  # for each pooled score that has one, cells x models


def score_means(plan: Plan, terms: Sequence[Floats]) -> dict[str, Any]:
    """The fields of `CaseMeans` that follow from the means of the plan's terms."""
    means, pooled = dict(zip(plan.terms, terms, strict=True)), plan.pooled
    return {
        "means": {name: means[pooled[name].numerator if name in pooled else name] for name in plan.scores},
        "pooled": pooled,
        "denominators": {name: means[one.denominator] for name, one in pooled.items() if one.denominator},
    }


def keyed_means(keys: Sequence[pa.Array], values: Sequence[Floats]) -> Summary:
    """One batch's part of `reduce_means`. Columns go by number, since the user's names could be anything."""
    layout = Layout(
        tuple(f"key {n}" for n in range(len(keys))), tuple(f"value {n}" for n in range(len(values))), 0, False
    )
    groups = group_rows(pa.record_batch(list(keys), names=layout.by), layout.by)
    all_count = np.zeros(len(keys[0]), np.uint8)
    return Summary(
        layout, [summed(groups, all_count, None, dict(zip(layout.scores, values, strict=True)), 0)]
    )


def reduce_means(
    source: Source,
    columns: Sequence[str],
    function: Callable[[pa.RecordBatch, Origin], Summary],
    **options: Any,
) -> tuple[list[pa.Array], NDArray[np.int64], list[Floats]]:
    """The distinct keys in order, and each one's number of rows and mean values."""
    summary = source.reduce(columns, function, operator.add, **options)
    table = summary.table
    keys = [table[name].combine_chunks() for name in summary.by]
    return keys, table["n"].to_numpy(), [table[name].to_numpy() for name in summary.scores]


def numbered(batch: pa.RecordBatch, by: Sequence[str]) -> tuple[pa.RecordBatch, NDArray[np.int64]]:
    """The distinct keys in order of first appearance, and each row's number among them."""
    groups = group_rows(batch, by)
    return groups.keys, groups.numbers(len(batch))
