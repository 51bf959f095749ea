"""The part of `diagnose` that runs on the driver: the merged sums to a `Diagnosis`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.calls.diagnosis.groups import GroupDiagnosis, diagnose_panel, diagnose_series
from fastscore.calls.diagnosis.keyed_sums import Columns, Part
from fastscore.calls.diagnosis.reduction import Sums
from fastscore.calls.diagnosis.result import Diagnosis
from fastscore.calls.timeline import split_series
from fastscore.scoring.normal_scores import draw_between
from fastscore.stats.calibration.reading import with_crossing
from fastscore.stats.events.decompositions import Corp, corp_of
from fastscore.stats.events.grouping import Pooled
from fastscore.stats.inputs import Floats, settle_seed
from fastscore.summaries.display import python_values


def assemble(
    sums: Sums, time: str, horizon: int | str, bins: int, key: Sequence[str], seed: int | None, repeats: int
) -> Diagnosis:
    summary, cells, by = sums.by_group, sums.by_time.total(), sums.by_group.by
    seed = settle_seed(None) if seed is None else seed
    # Only groups with one row a time are drawn, so the group and the time always identify a row.
    identity = key if time in key and {*key} <= {*by, time} else (*by, time)
    labels = {name: python_values(summary.table[name]) for name in by}
    corps = _corps(sums.by_probability.total(), by, time) if sums.by_probability else None

    groups, crossing = [], summary.crossing_by_group
    for number, series in enumerate(split_series(cells.keys, cells.columns["rows"] > 0, by, time, horizon)):
        label = {name: values[number] for name, values in labels.items()}
        corp = next(corps) if corps else None
        if not len(series.rows):
            groups.append(
                GroupDiagnosis(key=label, hint="Not tested: every row is missing, invalid or of weight 0.")
            )
            continue
        keys, own = cells.keys.take(series.rows), _take(cells, series.rows)
        if own["rows"].max() > 1:
            found = diagnose_panel(own, series)
        else:
            draw = partial(_draw, own, [keys.column(name) for name in identity])
            found = diagnose_series(own, series, bins, draw, range(seed, seed + repeats))
        if crossing[number]:
            found["hint"] = with_crossing(found["hint"])
        found["series"] = pa.table(
            {"time": keys.column(time), "rows": own["rows"].astype(np.int64), **found["series"]}
        )
        groups.append(GroupDiagnosis(key=label, horizon=series.horizon, gaps=series.gaps, corp=corp, **found))
    return Diagnosis(summary, sums.sharpness, groups, seed, repeats)


def _take(part: Part, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in part.columns.items()}


def _draw(sums: Columns, key: list[pa.Array], seed: int) -> Floats:
    return draw_between(sums["z_lower"], sums["z_upper"], seed=seed, key=key)


def _corps(part: Part, by: Sequence[str], probability: str) -> Iterator[Corp | None]:
    """Each group's decomposition. Its probabilities are put in order just as its times are."""
    for ordered in split_series(part.keys, part.columns["rows"] > 0, by, probability, 1):
        sums = _take(part, ordered.rows)
        pooled = Pooled(sums["probability"] / sums["weight"], sums["weight"], sums["events"])
        yield corp_of(pooled, round(sums["rows"].sum())) if len(ordered.rows) else None
