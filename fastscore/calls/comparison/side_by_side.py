"""Models in columns of their own, so that a row is a case."""

import itertools
import operator
from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.calls.comparison.case_means import (
    CaseMeans,
    Roles,
    Tally,
    case_means,
    keyed_means,
    means_of,
    numbered,
)
from fastscore.calls.comparison.duels import meetings
from fastscore.calls.comparison.model_scorer import OFF_GRID, ModelScorer, is_scored
from fastscore.calls.comparison.peaks import Peaks, peak_rows
from fastscore.calls.levels_and_edges import off_grid
from fastscore.columns.arrays import plain_batch
from fastscore.columns.origin import Origin
from fastscore.sources.source import Source
from fastscore.tables.regions import Regions


def side_by_side_cells(
    source: Source,
    scorers: Mapping[str, ModelScorer],
    roles: Roles,
    regions: Regions | None,
    threads: int | None,
) -> CaseMeans:
    values = dict.fromkeys(name for scorer in scorers.values() for name in scorer.columns)
    labels = [name for name in roles.case if name not in values]
    function = partial(_tally, dict(scorers), roles)
    tally = source.reduce([*values, *labels], function, operator.add, labels=labels, threads=threads)
    tally = tally.in_regions(regions, roles.by)
    found, cases, means = means_of(tally.cells)
    remaining = iter(means)
    by_model = [
        scorer.with_crossing(list(itertools.islice(remaining, scorer.measures)))
        for scorer in scorers.values()
    ]
    return case_means(
        tally,
        roles,
        next(iter(scorers.values())),
        keys=found[: len(roles.cell)],
        models=pa.array(list(scorers)),
        cases=cases,
        states=np.column_stack(found[len(roles.cell) :]),
        measures=[np.column_stack(own) for own in zip(*by_model, strict=True)],
    )


def _tally(scorers: Mapping[str, ModelScorer], roles: Roles, batch: pa.RecordBatch, origin: Origin) -> Tally:
    scored = [scorer(batch, origin) for scorer in scorers.values()]
    states = np.stack([own.states for own in scored])
    if any(own.grids.any() for own in scored):
        case = np.tile(np.arange(len(batch)), len(scored))
        states.ravel()[off_grid(case, np.concatenate([own.grids for own in scored]))] = OFF_GRID
    cells = keyed_means(
        [*(batch[name] for name in roles.cell), *map(pa.array, states)],
        [values for own in scored for values in own.measures],
    )
    if roles.order and not roles.others:
        return Tally(cells, None, None)

    names, first, groups = pa.array(list(scorers)), next(iter(scorers.values())), numbered(batch, roles.by)[1]
    losses = [first.losses(own.measures) for own in scored]
    duels = peaks = None
    if not roles.order:
        by_score = [np.stack(own) for own in zip(*losses, strict=True)]
        met = meetings(groups, is_scored(states), by_score, first.row_weights(scored[0].measures))
        labels = [
            *plain_batch(batch.select(roles.by).take(met.cases)).columns,
            names.take(met.first),
            names.take(met.second),
        ]
        duels = keyed_means(labels, met.sums)
    if roles.others:
        found = [
            (m, s, peak_rows(groups, loss)) for m, own in enumerate(losses) for s, loss in enumerate(own)
        ]
        models, scores = np.repeat([each[:2] for each in found], [len(each[2]) for each in found], axis=0).T
        cases = batch.select(roles.case).take(np.concatenate([rows for _, _, rows in found]))
        values = np.concatenate([losses[m][s][rows] for m, s, rows in found])
        peaks = Peaks.of(names.take(models), scores, cases, values, len(roles.by))
    return Tally(cells, duels, peaks)
