"""Models in columns of their own, so that a row is a case."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.calls.comparison.case_means import CaseMeans, keyed_means, reduce_means, score_means
from fastscore.calls.comparison.grids import off_grid
from fastscore.calls.comparison.model_scorer import OFF_GRID, ModelScorer
from fastscore.columns.origin import Origin
from fastscore.sources.source import Source
from fastscore.summaries import Summary


def side_by_side_cells(
    source: Source, scorers: Mapping[str, ModelScorer], keys: Sequence[str], threads: int | None
) -> CaseMeans:
    plans = [scorer.plan for scorer in scorers.values()]
    values = dict.fromkeys(name for plan in plans for name in plan.columns)
    labels = [name for name in dict.fromkeys([*keys, *plans[0].key]) if name not in values]
    function = partial(_summarize, tuple(scorers.values()), tuple(keys))
    found, cases, means = reduce_means(source, [*values, *labels], function, labels=labels, threads=threads)
    terms, remaining = len(plans[0].terms), iter(means)
    by_model = [list(itertools.islice(remaining, scorer.measures)) for scorer in scorers.values()]
    return CaseMeans(
        keys=pa.record_batch(found[: len(keys)], names=list(keys)),
        models=pa.array(list(scorers)),
        cases=cases,
        states=np.column_stack(found[len(keys) :]),
        crossing=[round(float(own[-1] @ cases)) if len(own) > terms else 0 for own in by_model],
        **score_means(plans[0], [np.column_stack([own[n] for own in by_model]) for n in range(terms)]),
    )


def _summarize(
    scorers: Sequence[ModelScorer], keys: Sequence[str], batch: pa.RecordBatch, origin: Origin
) -> Summary:
    scored = [scorer(batch, origin) for scorer in scorers]
    states = np.stack([own.states for own in scored])
    if any(own.grids.any() for own in scored):
        case = np.tile(np.arange(len(batch)), len(scored))
        states.ravel()[off_grid(case, np.concatenate([own.grids for own in scored]))] = OFF_GRID
    return keyed_means(
        [*(batch[name] for name in keys), *map(pa.array, states)],
        [values for own in scored for values in own.measures],
    )
