"""Models in columns of their own, so that a row is a case."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.front.comparison.cells import Cells, keyed_means, reduce_means
from fastscore.front.comparison.contenders import OFF_GRID, Contender
from fastscore.front.comparison.grids import off_grid
from fastscore.scoring.plan import Origin
from fastscore.sources.source import Source
from fastscore.summaries import Summary


def side_by_side_cells(
    source: Source, contenders: Mapping[str, Contender], keys: Sequence[str], threads: int | None
) -> Cells:
    plans = [contender.plan for contender in contenders.values()]
    values = dict.fromkeys(name for plan in plans for name in plan.columns)
    labels = [name for name in dict.fromkeys([*keys, *plans[0].key]) if name not in values]
    function = partial(_summarize, tuple(contenders.values()), tuple(keys))
    found, cases, means = reduce_means(source, [*values, *labels], function, labels=labels, threads=threads)
    scores = plans[0].scores
    return Cells(
        keys=pa.record_batch(found[: len(keys)], names=list(keys)),
        models=pa.array(list(contenders)),
        cases=cases,
        states=np.column_stack(found[len(keys) :]),
        means={score: np.column_stack(means[n :: len(scores)]) for n, score in enumerate(scores)},
    )


def _summarize(
    contenders: Sequence[Contender], keys: Sequence[str], batch: pa.RecordBatch, origin: Origin
) -> Summary:
    scored = [contender(batch, origin) for contender in contenders]
    states = np.stack([own.states for own in scored])
    if any(own.grids.any() for own in scored):
        case = np.tile(np.arange(len(batch)), len(scored))
        states.ravel()[off_grid(case, np.concatenate([own.grids for own in scored]))] = OFF_GRID
    return keyed_means(
        [*(batch[name] for name in keys), *map(pa.array, states)],
        [score for own in scored for score in own.scores],
    )
