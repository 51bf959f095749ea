"""The mergeable state of some groups: from one batch's scores, or from other states."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.grouping import Groups
from fastscore.columns.status import INVALID, SCORED
from fastscore.compilation import int32, int64, kernel, reads, uint8, writes
from fastscore.summaries import moments
from fastscore.summaries.group_sums import group_of
from fastscore.summaries.pit_histogram import spread_over_bins

COUNT_FIELDS = ("n", "n_missing", "n_invalid")
CROSSING = len(COUNT_FIELDS)  # one more count follows those: the scored rows whose quantiles cross
MOST_GROUPS = 10_000_000  # about 3 GB with the default scores
MOST_CELLS = 100_000_000  # groups times bins: 800 MB
_FEW_GROUPS = 256
_ONE_GROUP = np.empty(0, np.int32)

Values = np.ndarray | tuple[np.ndarray, np.ndarray]  # a score's, or the lower and upper ends of the PIT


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

    @property
    def scores(self) -> int:
        return self.moments.shape[1]

    @property
    def bins(self) -> int:
        return self.histogram.shape[1]

    @property
    def nbytes(self) -> int:
        return len(self) * group_bytes(self)

    def row_codes(self, codes: np.ndarray) -> np.ndarray:
        return codes

    def absorb(self, codes: np.ndarray, arrays: Sequence[np.ndarray]) -> None:
        """Merge each row of some totals' `arrays` into the group of its code, in place."""
        moments.merge_rows(codes, *arrays, *self.arrays)


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch's scores as they are. Where groups have only a row or two, that is smaller than totals."""

    groups: Groups
    status: np.ndarray
    weights: np.ndarray | None
    values: Sequence[Values]
    bins: int
    crossing: np.ndarray | None

    def __len__(self) -> int:
        return len(self.groups.keys)

    @property
    def keys(self) -> pa.RecordBatch:
        return self.groups.keys

    @property
    def scores(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        floats = self.scores + bool(self.bins) + (self.weights is not None)
        return len(self.status) * (8 * floats + 5)  # and a code and a status

    def row_codes(self, codes: np.ndarray) -> np.ndarray:
        """Each row's code, given each group's."""
        return codes[self.groups.codes]

    @classmethod
    def joined(cls, parts: Sequence[Rows], chosen: Sequence[Any], groups: Groups) -> Rows:
        """The `chosen` rows of each part, in `groups`."""
        fields = [(part.status, part.weights, tuple(part.values), part.crossing) for part in parts]
        status, weights, values, crossing = _joined(fields, chosen, [len(part.status) for part in parts])
        return cls(groups, status, weights, values, parts[0].bins, crossing)

    def summed(self) -> Totals:
        scores = dict(enumerate(self.values))
        return summed(self.groups, self.status, self.weights, scores, self.bins, self.crossing)

    def smallest(self) -> Part:
        """These rows or their totals."""
        check_groups(self.keys, self.bins)
        is_sparse = len(self) > _FEW_GROUPS and 2 * self.nbytes < len(self) * group_bytes(self)
        return self if is_sparse else self.summed()


Part = Totals | Rows


def _joined(arrays: Sequence[Any], chosen: Sequence[Any], sizes: Sequence[int]) -> Any:
    """Each of `arrays` may also be a tuple of such. None is False throughout, unless all are None."""
    if isinstance(arrays[0], tuple):
        return tuple(_joined(field, chosen, sizes) for field in zip(*arrays, strict=True))
    if all(array is None for array in arrays):
        return None
    each = zip(arrays, chosen, sizes, strict=True)
    return np.concatenate([(np.zeros(size, bool) if one is None else one)[rows] for one, rows, size in each])


def group_bytes(part: Part) -> int:
    """What the totals of one group take."""
    return 8 * (
        CROSSING + 1 + len(moments.WEIGHT_FIELDS) + part.scores * len(moments.MOMENT_FIELDS) + part.bins
    )


def most_groups(bins: int) -> int:
    return min(MOST_GROUPS, MOST_CELLS // max(bins, 1))


def check_groups(keys: pa.RecordBatch, bins: int) -> None:
    if len(keys) <= (most := most_groups(bins)):
        return
    problem = f"there are more than {most:,} groups of {', '.join(keys.schema.names)}"
    if most < MOST_GROUPS:
        raise ValueError(f"{problem}, which is the limit for histograms of {bins:,} bins: ask for fewer bins")
    raise ValueError(f"{problem}; is one of these columns an id? Use score for a value in each row")


def summed(
    groups: Groups,
    status: np.ndarray,
    weights: np.ndarray | None,
    scores: Mapping[Any, Values],
    bins: int,
    crossing: np.ndarray | None = None,
) -> Totals:
    """The totals of one batch."""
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
            lower = counted(values[0])
            upper = lower if values[1] is values[0] else counted(values[1])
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
