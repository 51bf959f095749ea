"""Run one formula on arrays: broadcast them, share the rows among threads, and return the caller's kind."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import ARROW_ARRAYS, empty_column, from_float64
from fastscore.columns.hashing import hash_keys, key_columns
from fastscore.compilation.lanes import WIDTH
from fastscore.families.domains import ANY_NUMBER, PROBABILITY
from fastscore.families.forecast import Forecast, checked
from fastscore.families.formulas import Formula
from fastscore.families.parameters import point
from fastscore.scoring import faults, feeds
from fastscore.scoring.alignment import refuse_pairs
from fastscore.scoring.binding import bind_array
from fastscore.scoring.containers import apply_to_containers, holds_containers
from fastscore.scoring.containers.chunk import Chunk
from fastscore.scoring.direct import direct_score
from fastscore.scoring.draws import stream
from fastscore.scoring.job import Arguments, Draws, Job
from fastscore.scoring.mixed import MixedJob, job_for
from fastscore.scoring.program import Unavailable
from fastscore.scoring.scores import score_named
from fastscore.system.threads import ordered_map, thread_count

# Numbers read in one call of a kernel: enough to hide Python's share, few enough for copies to stay in cache.
BLOCK = 1 << 18
_PLAIN_OPTIONS: tuple[dict[str, int], ...] = ({}, {"threads": 1})


def _common_shape(job: Job | MixedJob, extra: Arguments, is_whole: bool) -> feeds.Shape:
    shapes = {feed.shape for feed in job.feeds.values()} - {()}
    if len(shapes) < 2:
        return shapes.pop() if shapes else ()
    if is_whole:
        refuse_pairs({name: feed.shape for name, feed in job.feeds.items()}, "y" not in extra)
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = ", ".join(f"{name} {feed.shape}" for name, feed in job.feeds.items() if feed.shape)
        raise ValueError(
            f"the rows do not broadcast together: {listed} (lists run along the last axis)"
        ) from None


def apply(
    formula: Formula,
    extra: Arguments,
    forecast: Forecast,
    *,
    threads: int | None = None,
    on_invalid: str = "raise",
    member_dim: str | None = None,
    seed: int | None = None,
    key: Any = None,
    chunk: Chunk | None = None,
    random: bool = False,
    is_aligned: bool = False,
) -> Any:
    """`formula` for each row. The result is Arrow if the first of `extra` is."""
    if not is_aligned and holds_containers(extra, forecast, key):
        options = {"threads": threads, "on_invalid": on_invalid, "seed": seed, "random": random}
        return apply_to_containers(formula, extra, forecast, key, member_dim, **options)
    strict, random = faults.raises_on_invalid(on_invalid), random or formula == "pit"
    try:
        job = job_for(forecast, (formula,), extra, bind_array, random)
    except Unavailable:
        name = formula if isinstance(formula, str) else getattr(formula, "formula", formula)
        outcome = {"y": (point(ANY_NUMBER), 0.0)}
        raise faults.lacking(
            forecast,
            str(name),
            lambda score: job_for(forecast, (score_named(score).formula,), outcome, bind_array, True),
        ) from None
    shape = _common_shape(job, extra, chunk is None)
    rows = math.prod(shape)
    output, status = empty_column(rows), np.zeros(rows, np.uint8)
    counters = hash_keys(key_columns(key, shape)) if key is not None and seed is not None else None
    if chunk and counters is None and seed is not None:
        counters = chunk.positions(shape)
    seeded = stream(seed) if random else 0
    threads = thread_count(threads)
    step = WIDTH * max(1, BLOCK // (WIDTH * job.row_cost))

    def run(start: int) -> int:
        part = slice(start, start + step)
        draws = Draws(np.array([start]) if counters is None else counters[part], seeded) if random else None
        unscored = job.run(shape, start, (output[part],), status[part], draws)
        if unscored and strict and (row := faults.first_invalid(status[part])) is not None:
            index = tuple(map(int, np.unravel_index(start + row, shape)))
            index = chunk.place(index) if chunk else index
            place = f"row {index[0] if len(index) == 1 else index}" if index else ""
            raise faults.invalid(job.fault(shape, start + row, status[start + row]), place)
        return unscored

    unscored = run(0) if 0 < rows <= step else sum(ordered_map(run, range(0, rows, step), threads))
    first = next(iter(extra.values()))[1]
    if isinstance(first, ARROW_ARRAYS) and len(shape) == 1:
        result = from_float64(output, status, unscored)
        return pa.chunked_array([result]) if isinstance(first, pa.ChunkedArray) else result
    return output if len(shape) == 1 else output.reshape(shape)[()]


def apply_score(
    formula: Formula, y: Any, forecast: Forecast, more: Arguments | None = None, **options: Any
) -> Any:
    """A score of the outcomes `y`, which must lie in the family's domain."""
    checked(forecast, "pass the outcomes first and a forecast such as fs.Normal second")
    is_plain = formula in ("crps", "log_score") and not more and options in _PLAIN_OPTIONS
    if is_plain and (scores := direct_score(formula, y, forecast)) is not None:
        return scores
    return apply(formula, {"y": (point(forecast.outcomes), y), **(more or {})}, forecast, **options)


def apply_method(formula: Formula, x: Any, forecast: Forecast, **options: Any) -> Any:
    """A function of the distribution at any point x. For a quantile or a shortfall, x is the level."""
    anywhere = forecast.outcomes if forecast.outcomes.labels else ANY_NUMBER
    of_level = getattr(formula, "formula", formula) in ("quantile", "expected_shortfall")
    extra = {"level": (point(PROBABILITY), x)} if of_level else {"y": (point(anywhere), x)}
    return apply(formula, extra, forecast, **options)
