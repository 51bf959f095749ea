"""Models in columns of their own, so that a row is a case."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.front.comparison.cells import Cells, keyed_means, reduce_means
from fastscore.front.comparison.contenders import Contender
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
    scores = next(iter(contenders.values())).outputs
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
    return keyed_means(
        [*(batch[name] for name in keys), *(pa.array(states) for states, _ in scored)],
        [score for _, scores in scored for score in scores],
    )
