"""The mergeable state of some groups: from one batch's scores, or from other states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fastscore.compilation import int32, int64, kernel, reads, uint8, writes
from fastscore.summaries import moments
from fastscore.summaries.grouping import Groups, group_rows
from fastscore.summaries.pit_histogram import spread_over_bins

COUNT_FIELDS = ("n", "n_missing", "n_invalid")
SCORED, MISSING, INVALID = range(3)
_WEIGHTLESS = 3  # scored and counted, but with no part in any mean

_NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True, eq=False)
class Totals:
    """A row for each group. `moments` explains the state."""

    keys: pa.RecordBatch
    counts: np.ndarray  # groups x COUNT_FIELDS
    weights: np.ndarray  # groups x WEIGHT_FIELDS
    moments: np.ndarray  # groups x scores x MOMENT_FIELDS
    histogram: np.ndarray  # groups x bins, in each group's unit of weight

    @classmethod
    def zeros(cls, keys: pa.RecordBatch, scores: int, bins: int) -> Totals:
        groups = keys.num_rows if keys.num_columns else 1
        return cls(
            keys,
            np.zeros((groups, len(COUNT_FIELDS)), np.int64),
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

    def with_key_types(self, schema: pa.Schema) -> Totals:
        return self if self.keys.schema == schema else replace(self, keys=self.keys.cast(schema))


def merged(parts: Sequence[Totals]) -> Totals:
    """One row for each distinct key of `parts`, merged in the order given."""
    if len(parts) == 1:
        return parts[0]
    groups = group_rows(pa.concat_batches([part.keys for part in parts]), parts[0].keys.schema.names)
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
) -> Totals:
    """The totals of one batch. A score given as (lower, upper) is the PIT's interval."""
    totals = Totals.zeros(groups.keys, len(scores), bins)
    if not len(status):
        return totals
    order, starts = _arrange(groups.codes, status, weights, totals.counts)

    def arranged(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values) if order is None else values.take(order, mode="wrap")

    if weights is None:
        shares = _NO_WEIGHTS
        rows = np.diff(starts)
        totals.weights[:, moments.UNIT] = 1.0
        totals.weights[:, moments.TOTAL] = rows
        totals.weights[:, moments.VARIETY] = np.maximum(rows - 1, 0) / np.maximum(rows, 1)
    else:
        shares = weights.copy() if order is None else arranged(weights)
        moments.weigh(shares, starts, totals.weights)

    for index, values in enumerate(scores.values()):
        if isinstance(values, tuple):
            lower = arranged(values[0])
            upper = lower if values[1] is values[0] else arranged(values[1])
            _sum_intervals(lower, upper, shares, starts, index, totals)
        else:
            moments.describe(arranged(values), shares, starts, totals.weights, index, totals.moments)
    return totals


def _sum_intervals(
    lower: np.ndarray, upper: np.ndarray, weights: np.ndarray, starts: np.ndarray, index: int, totals: Totals
) -> None:
    squared_widths = np.zeros(len(totals))
    block = np.zeros(totals.histogram.shape[1])
    spread_over_bins(lower, upper, weights, starts, block, totals.histogram, squared_widths)
    has_atoms = squared_widths.any()
    middles = 0.5 * (lower + upper) if has_atoms else lower
    moments.describe(middles, weights, starts, totals.weights, index, totals.moments)
    if has_atoms:
        # A uniform interval has a variance of its own: its squared width over 12.
        total = totals.weights[:, moments.TOTAL]
        spreads = totals.moments[:, index, moments.SPREAD]
        spreads[:] = np.hypot(spreads, np.sqrt(squared_widths / np.where(total > 0, 12 * total, 1)))


def _arrange(
    codes: np.ndarray | None, status: np.ndarray, weights: np.ndarray | None, counts: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray]:
    """Count the rows, and list those with weight group by group, so that all sums run over adjacent values.

    Gives that order (None if the rows are in it already) and where each group starts in it.
    """
    rows = len(status)
    all_count = not status.any() and (weights is None or weights.all())
    if codes is None and all_count:
        counts[0, SCORED] = rows
        return None, np.array([0, rows], np.int64)
    if not all_count:
        status = np.minimum(status, INVALID)
        if weights is not None:
            status[(status == SCORED) & (weights == 0)] = _WEIGHTLESS
    codes = np.zeros(rows, np.int32) if codes is None else codes
    tallies = np.zeros((len(counts), 4), np.int64)
    order, starts = np.empty(rows, np.int64), np.zeros(len(counts) + 1, np.int64)
    _counting_sort(codes, status, tallies, starts, order)
    counts[:] = tallies[:, :3]
    counts[:, SCORED] += tallies[:, _WEIGHTLESS]
    return order[: starts[-1]], starts


@kernel(reads(int32), reads(uint8), writes(int64, 2), writes(int64), writes(int64))
def _counting_sort(
    codes: np.ndarray, status: np.ndarray, tallies: np.ndarray, starts: np.ndarray, order: np.ndarray
) -> None:
    for row in range(len(codes)):
        tallies[np.uint32(codes[row]), status[row]] += 1
    # starts[g + 1] begins at the start of group g, and has reached its end when all rows are placed.
    for group in range(1, len(tallies)):
        starts[group + 1] = starts[group] + tallies[group - 1, SCORED]
    for row in range(len(codes)):
        if status[row] == SCORED:
            after = np.uint32(codes[row] + 1)
            order[np.uint64(starts[after])] = row
            starts[after] += 1
