"""Score vectors that all have one shape: cut them into blocks, and settle the rows that are not ordinary."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.columns.status import MISSING, SCORED
from fastscore.compilation.lanes import WIDTH
from fastscore.families.domains import FINITE, NON_NEGATIVE, POSITIVE
from fastscore.families.transforms import TRANSFORMS
from fastscore.scoring.vectors.arguments import (
    BAD_SCALE,
    BAD_SHARES,
    BAD_UNIT,
    BAD_VALUE,
    BAD_WEIGHTS,
    ENERGY_FAIR,
    ONE_MEMBER,
    Task,
    Vectors,
    VectorScore,
    check_size,
)
from fastscore.scoring.vectors.blocks import Block, Floats
from fastscore.scoring.vectors.energy import mean_distances
from fastscore.scoring.vectors.variogram import variogram_sums
from fastscore.system.threads import ordered_map

_NUMBERS_IN_A_BLOCK = 1 << 18, 1 << 22  # the fewest that are worth a call, and the most that may be copied
_ORDINARY = 1e-130, 1e130  # mean distances whose squares neither overflow nor lose digits

Rows = tuple[NDArray[np.intp], ...]


def score_vectors(vectors: Vectors, task: Task, threads: int) -> tuple[dict[str, Floats], NDArray[np.uint8]]:
    """Each score and the status of each row, in the shape of the rows. A row that is not scored is NaN."""
    shape, (components, members) = vectors.row_shape(), vectors.members.shape[-2:]
    check_size(task, components, members)
    count = math.prod(shape)
    values, status = {name: np.full(count, np.nan) for name in task.scores}, np.full(count, MISSING, np.uint8)
    least, most = (max(1, size // max(1, components * members)) for size in _NUMBERS_IN_A_BLOCK)
    step = most if threads == 1 else min(most, max(least, count // (4 * threads)))
    step = -(-step // WIDTH) * WIDTH if components < 96 else step
    starts = range(0, count if components * members else 0, step)
    # Many blocks go to the threads whole. A few are shared among them in pieces.
    outer, inner = (threads, 1) if len(starts) >= 2 * threads or components < 96 else (1, threads)

    def run(start: int) -> None:
        part = slice(start, min(start + step, count))
        rows = np.unravel_index(np.arange(part.start, part.stop), shape or (1,))
        with np.errstate(all="ignore"):
            found, status[part] = _Rows(vectors, shape or (1,), rows, task).scored(inner)
        for name, own in found.items():
            values[name][part] = own

    for _ in ordered_map(run, starts, outer):
        pass
    return {name: own.reshape(shape) for name, own in values.items()}, status.reshape(shape)


class _Rows:
    """Some rows of `vectors`, with everything but the members as float64 arrays of their own."""

    def __init__(self, vectors: Vectors, shape: tuple[int, ...], rows: Rows, task: Task) -> None:
        self._axes, self._vectors, self._shape, self._rows = vectors.own_axes(), vectors, shape, rows
        self._task = task
        self._status = np.zeros(len(rows[0]), np.uint8)

    def _whole(self, name: str) -> Any:
        return np.broadcast_to(getattr(self._vectors, name), self._shape + self._axes[name])

    def _taken(self, name: str) -> Floats:
        """One row stands for all, if they share it."""
        whole = self._whole(name)
        is_shared = not any(whole.strides[: len(self._shape)])
        return np.asarray(
            whole[tuple(row[:1] for row in self._rows) if is_shared else self._rows], np.float64
        )

    def _mark(self, fails: NDArray[np.bool_], code: int) -> None:
        """Being missing comes before any fault."""
        rows = np.broadcast_to(fails.reshape(len(fails), -1).any(axis=1), self._status.shape)
        self._status[rows & ((self._status == SCORED) | (code == MISSING))] = code

    def _checked(self, name: str, domain: Any, code: int) -> Floats:
        values = self._taken(name)
        self._mark(np.isnan(values), MISSING)
        self._mark(is_invalid := domain.excludes(values), code)
        return np.where(is_invalid, 1.0, values)  # lest a fault turn into NaN, and pass for missing

    def _values(self) -> tuple[Floats, Any, Rows]:
        """The outcomes, an array of floats with the members, and where the rows are in that."""
        y, members = self._whole("y")[self._rows].astype(np.float64, copy=False), self._whole("members")
        is_readable = members.dtype in (np.float32, np.float64) and members.flags.aligned
        if is_readable and not (self._task.transform or self._axes.keys() & {"loc", "scaled_by"}):
            return y, members, self._rows
        members = members[self._rows].astype(np.float64, copy=False)
        if "loc" in self._axes:
            loc = self._checked("loc", FINITE, BAD_SCALE)[..., None]
            scale = self._checked("scale", NON_NEGATIVE, BAD_SCALE)[..., None]
            members = loc + np.where((scale == 0) & np.isinf(members), 0.0, scale * members)
        if self._task.transform:
            _, function, least, _ = TRANSFORMS[self._task.transform]
            self._mark((y < least) | (members < least).any(axis=2), BAD_VALUE)
            y, members = function(np.maximum(y, least)), function(np.maximum(members, least))
        if "scaled_by" in self._axes:
            units = self._checked("scaled_by", POSITIVE, BAD_UNIT)
            y, members = y / units, members / units[..., None]
        return y, members, (np.arange(len(y)),)

    def _member_weights(self) -> Floats:
        if "member_weights" not in self._axes:
            return np.ones((1, self._axes["members"][1]))
        given = self._taken("member_weights")
        weights = given.max(axis=1)  # NaN if any is
        if not self._task.skip_missing:
            self._mark(np.isnan(weights), MISSING)
        self._mark(NON_NEGATIVE.excludes(weights) | (weights > given.min(axis=1)), BAD_SHARES)
        self._mark(np.isnan(weights).all(axis=1), MISSING)
        return np.nan_to_num(weights)

    def _roots(self) -> Floats:
        if "weights" not in self._axes:
            return np.ones((1, self._axes["y"][0]))
        weights = self._checked("weights", NON_NEGATIVE, BAD_WEIGHTS)
        weights = weights / weights.max(axis=1, keepdims=True)
        # A vector whose weights are all 0 has none in a mean either, and they do not vary along it.
        return np.sqrt(np.nan_to_num(weights / weights.mean(axis=1, keepdims=True), nan=1.0))

    def scored(self, threads: int) -> tuple[dict[str, Floats], NDArray[np.uint8]]:
        has_pairs = "pair_weights" in self._axes
        pairs = self._checked("pair_weights", NON_NEGATIVE, BAD_WEIGHTS) if has_pairs else np.empty((1, 0))
        inputs = _Inputs(*self._values(), self._member_weights(), self._roots(), pairs)
        values, is_ordinary = inputs.computed(self._task.scores, threads)
        counts = np.broadcast_to(np.count_nonzero(inputs.weights, axis=1), len(self._status)).copy()
        if len(odd := np.flatnonzero(~is_ordinary)):
            tidy, is_missing = inputs.part(odd).without_gaps(self._task.skip_missing)
            self._status[odd[is_missing]], counts[odd] = MISSING, np.count_nonzero(tidy.weights, axis=1)
            for name, found in tidy.computed_with_care(self._task.scores, threads).items():
                values[name][odd] = found
        self._mark(counts == 0, BAD_SHARES)
        self._mark((counts == 1) & (ENERGY_FAIR in self._task.scores.values()), ONE_MEMBER)
        return {name: np.where(self._status, np.nan, own) for name, own in values.items()}, self._status


class _Inputs(NamedTuple):
    """What the kernels read of some rows. Each of the last three may have one row for all."""

    y: Floats
    members: Any
    rows: Rows  # where they are in `members`
    weights: Floats  # of the members
    roots: Floats  # of the components' weights
    pairs: Floats

    def part(self, rows: NDArray[np.intp]) -> "_Inputs":
        """Some of the rows, with a copy of their members."""
        members = self.members[tuple(index[rows] for index in self.rows)].astype(np.float64, copy=False)
        others = (
            array[rows] if len(array) > 1 else array for array in (self.weights, self.roots, self.pairs)
        )
        return _Inputs(self.y[rows], members, (np.arange(len(rows)),), *others)

    def computed(self, scores: Mapping[str, VectorScore], threads: int) -> tuple[dict[str, Floats], Any]:
        """The scores, and the rows in which they can be trusted."""
        shares = self.weights / self.weights.max(axis=1, keepdims=True)
        shares /= shares.sum(axis=1, keepdims=True)
        block = Block.of(self.members, self.rows, self.y, shares)
        values, is_ordinary = (
            {},
            np.full(len(self.y), bool(scores) and block.components > 1),
        )  # or none is read
        if not all(isinstance(score, float) for score in scores.values()):
            error, spread = mean_distances(block, self.roots.reshape(-1), threads)
            is_ordinary = (error > _ORDINARY[0]) & (error < _ORDINARY[1]) & np.isfinite(spread)
        for name, score in scores.items():
            if isinstance(score, float):
                values[name] = variogram_sums(block, score, self.pairs.reshape(-1), threads)
                is_ordinary &= np.isfinite(values[name])
            else:
                # 1 - sum(w^2) as a sum over pairs, which does not cancel where one member outweighs the rest.
                distinct = 2 * (shares[:, 1:] * shares[:, :-1].cumsum(axis=1)).sum(axis=1)
                values[name] = np.maximum(error - spread / (distinct if score == ENERGY_FAIR else 1.0), 0.0)
        return values, is_ordinary

    def without_gaps(self, skip_missing: bool) -> tuple["_Inputs", Any]:
        """A `part` in which members with a gap have no weight, and which of its rows are missing."""
        gaps: Any = np.isnan(self.members).any(axis=1)
        is_missing = np.isnan(self.y).any(axis=1) | (gaps.all(axis=1) if skip_missing else gaps.any(axis=1))
        weights = np.where(gaps | is_missing[:, None], 0.0, self.weights)
        members = np.where(weights[:, None] > 0, self.members, self.y[..., None])
        return self._replace(members=members, weights=weights), is_missing

    def computed_with_care(self, scores: Mapping[str, VectorScore], threads: int) -> dict[str, Floats]:
        """The scores of a `part` whose errors may be 0, infinite, or too large or small to square."""
        halves = 0.5 * self.members - 0.5 * self.y[..., None]
        sizes = np.abs(halves).max(axis=(1, 2))
        values = {name: np.where(sizes == 0, 0.0, np.inf) for name in scores}
        if not len(rows := np.flatnonzero((sizes > 0) & (sizes < np.inf))):
            return values
        given, unit = self.part(rows), np.ldexp(1.0, np.frexp(sizes[rows])[1] - 1)
        scaled = given._replace(y=np.zeros_like(given.y), members=halves[rows] / unit[:, None, None])
        for name, score in scores.items():
            if isinstance(score, float):
                found = given.computed({name: score}, threads)[0][name]
                values[name][rows] = np.where(np.isnan(found), np.inf, found)  # it overflowed
            else:
                values[name][rows] = 2 * scaled.computed({name: score}, threads)[0][name] * unit
        return values
