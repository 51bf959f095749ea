"""In words: the forecasts whose losses are so great that they alone would decide a ranking."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fastscore.calls.comparison.case_means import CaseMeans
from fastscore.calls.comparison.standings import Wild
from fastscore.columns.grouping import places_among

_MOST_NAMED = 5


def wild_notes(cells: CaseMeans, wild: Sequence[Wild]) -> list[str]:
    """The worst first."""
    ordered = sorted(wild, key=lambda each: (-each.times, each.group, each.model))
    peaks = cells.peaks.total() if ordered and cells.peaks else None
    notes = [_note(cells, each, peaks) for each in ordered[:_MOST_NAMED]]
    more = len(ordered) - len(notes)
    return notes + bool(more) * [f"There are {more:,} more such models, counted for each group and score."]


def _note(cells: CaseMeans, wild: Wild, peaks: pa.RecordBatch | None) -> str:
    model, names = cells.models[wild.model], cells.roles.cell
    case = [cells.keys[name][wild.cell] for name in names]
    if peaks is not None:
        # The model's greatest loss names the case, if it lies at this time.
        wanted = [
            pa.repeat(value, 1) for value in (model, pa.scalar(cells.all_scores.index(wild.score)), *case)
        ]
        known = peaks.select(range(len(wanted)))
        places = places_among(pa.record_batch(wanted, names=known.schema.names), known)
        for row in places[places < len(peaks)]:
            names, case = cells.roles.case, [column[row] for column in peaks.columns[2:-1]]
    where = ", ".join(f"{name}={value}" for name, value in zip(names, case, strict=True))
    size = f"{wild.times:.2g} times" if np.isfinite(wild.times) else "far above"
    others = f", and {wild.cells - 1:,} more like it" if wild.cells > 1 else ""
    return (
        f"{model.as_py()!r} has a {wild.score} {size} its rivals'{where and f' at {where}'}{others}. "
        "That dominates its own mean. It also flatters the relative_skill of the models that meet it there, "
        "so their order ignores it."
    )
