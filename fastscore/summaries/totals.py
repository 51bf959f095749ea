"""The mergeable state of some groups: from one batch's scores, or from other states."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastscore.columns.grouping import Groups, group_rows
from fastscore.columns.status import INVALID, SCORED
from fastscore.compilation import int32, int64, kernel, reads, uint8, writes
from fastscore.summaries import moments
from fastscore.summaries.group_sums import group_of
from fastscore.summaries.pit_histogram import spread_over_bins

COUNT_FIELDS = ("n", "n_missing", "n_invalid")
CROSSING = len(COUNT_FIELDS)  # one more count follows those: the scored rows whose quantiles cross
MOST_GROUPS = 10_000_000  # about 3 GB with the default scores
_ONE_GROUP = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Totals:
    """A row for each group. `moments` explains the state."""

    keys: pa.RecordBatch
    counts: np.ndarray  # groups x (COUNT_FIELDS, CROSSING)
    weights: np.ndarray  # groups x WEIGHT_FIELDS
    moments: np.ndarray  # groups x scores x MOMENT_FIELDS
    histogram: np.ndarray  # groups x bins, in each group's unit of weight

    @classmethod
    def zeros(cls, keys: pa.RecordBatch, scores: int, bins: int) -> Totals:
        groups = keys.num_rows if keys.num_columns else 1
        return cls(
            keys,
            np.zeros((groups, CROSSING + 1), np.int64),
            np.zeros((groups, len(moments.WEIGHT_FIELDS))),
            np.zeros((groups, scores, len(moments.MOMENT_FIELDS))),
            np.zeros((groups, bins)),
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.counts, self.weights, self.moments, self.histogram

    def take(self, rows: np.ndarray) -> Totals:
        return Totals(self.keys.take(rows), *(array[rows] for array in self.arrays))


def merged(parts: Sequence[Totals]) -> Totals:
    """One row for each distinct key of `parts`, merged in the order given."""
    if len(parts) == 1:
        return parts[0]
    groups = group_rows(pa.concat_batches([part.keys for part in parts]), parts[0].keys.schema.names)
    if len(groups.keys) > MOST_GROUPS:
        raise ValueError(
            f"there are more than {MOST_GROUPS:,} groups of {', '.join(groups.keys.schema.names)}; is one of "
            "these columns an id? Use score for a value in each row"
        )
    result = Totals.zeros(groups.keys, parts[0].moments.shape[1], parts[0].histogram.shape[1])
    start = 0
    for part in parts:
        codes = (
            np.zeros(len(part), np.int32) if groups.codes is None else groups.codes[start : start + len(part)]
        )
        # Arrays that came from another process may be read-only.
        part_moments = np.require(part.moments, requirements=["C", "W"])
        moments.merge_rows(codes, part.counts, part.weights, part_moments, part.histogram, *result.arrays)
        start += len(part)
    return result


def summed(
    groups: Groups,
    status: np.ndarray,
    weights: np.ndarray | None,
    scores: Mapping[str, np.ndarray | tuple[np.ndarray, np.ndarray]],
    bins: int,
    crossing: np.ndarray | None = None,
) -> Totals:
    """The totals of one batch. A score given as (lower, upper) is the PIT's interval."""
    totals = Totals.zeros(groups.keys, len(scores), bins)
    if not len(status):
        return totals
    codes = _ONE_GROUP if groups.codes is None else groups.codes
    rows = _count(codes, status, totals.counts)
    if crossing is not None and crossing.any():
        owners = groups.numbers(len(status))[crossing & (status == SCORED)]
        totals.counts[:, CROSSING] = np.bincount(owners, minlength=len(totals))
    kept = None
    if rows.sum() < len(status) or (weights is not None and not weights.all()):
        kept = np.flatnonzero(status == SCORED if weights is None else (status == SCORED) & (weights > 0))
        codes = codes[kept] if len(codes) else codes
        rows = _count(codes, status[kept], np.zeros_like(totals.counts))

    def counted(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values) if kept is None else values.take(kept)

    shares = moments.weigh(None if weights is None else counted(weights), codes, rows, totals.weights)
    columns, widths = [], {}
    for index, values in enumerate(scores.values()):
        if isinstance(values, tuple):
            lower, upper = map(counted, values)
            errors = np.zeros(totals.histogram.shape)
            if spread_over_bins(lower, upper, shares, codes, totals.histogram, errors):
                lower, widths[index] = 0.5 * (lower + upper), upper - lower
            columns.append(lower)
        else:
            columns.append(counted(values))
    state = moments.describe([*columns, *widths.values()], shares, codes, totals.weights)
    totals.moments[:] = state[:, : len(columns)]
    for number, index in enumerate(widths, len(columns)):
        # A uniform interval has a variance of its own: its squared width over 12.
        within = np.hypot(state[:, number, moments.CENTRE], state[:, number, moments.SPREAD]) / math.sqrt(12)
        totals.moments[:, index, moments.SPREAD] = np.hypot(state[:, index, moments.SPREAD], within)
    return totals


def _count(codes: np.ndarray, status: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Count each group's rows by status, and give the counts of those scored."""
    if np.count_nonzero(status):
        _tally(codes, status, counts)
    elif len(codes):
        _tally(codes, status[:0], counts)
    else:
        counts[0, SCORED] = len(status)
    return counts[:, SCORED]


@kernel(reads(int32), reads(uint8), writes(int64, 2))
def _tally(codes: np.ndarray, status: np.ndarray, counts: np.ndarray) -> None:
    """An empty `status` says that every row was scored."""
    if not len(status):
        for row in range(len(codes)):
            counts[group_of(codes, row), SCORED] += 1
    for row in range(len(status)):
        counts[group_of(codes, row), np.uint8(min(status[row], INVALID))] += 1
