"""The part of `diagnose` that runs on the driver: the merged sums to a `Diagnosis`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from fastscore.calls.diagnosis.alike import Alike, alike_groups
from fastscore.calls.diagnosis.evidence import Evidence, event_evidence, pit_evidence, quantile_evidence
from fastscore.calls.diagnosis.groups import Effect, GroupDiagnosis
from fastscore.calls.diagnosis.keyed_sums import Columns, Part
from fastscore.calls.diagnosis.reduction import LEVEL_UNITS, Sums
from fastscore.calls.diagnosis.result import Diagnosis
from fastscore.calls.diagnosis.sharpness import ensemble_notes
from fastscore.calls.timeline import Horizon, Series, horizon_notes, split_series
from fastscore.columns.arrays import plain
from fastscore.columns.grouping import places_among
from fastscore.scoring.normal_scores import draw_between
from fastscore.stats.calibration import reading
from fastscore.stats.calibration.histograms import (
    PitHistogram,
    counted_histogram,
    histogram_of,
    row_counts,
    series_histogram,
)
from fastscore.stats.events.grouping import Pooled
from fastscore.stats.inputs import Floats
from fastscore.stats.results import Result, untested
from fastscore.summaries.display import python_values

_LEVEL = 0.95
_SLIGHT_SHARE = 0.02


@dataclass(frozen=True)
class Settings:
    """`first` is the value in a column of horizons that stands for one step."""

    time: str
    horizon: Horizon
    first: int
    bins: int
    key: Sequence[str]
    seed: int
    repeats: int
    as_drawn: Mapping[str, Callable[[pa.Array], pa.Array]]  # for labels that are hashed in another form


def assemble(sums: Sums, settings: Settings) -> Diagnosis:
    summary, cells, by = sums.by_group, sums.keyed["times"].total(), sums.by_group.by
    scored = cells.columns["rows"] > 0
    all_series = split_series(cells.keys, scored, by, settings.time, settings.horizon, settings.first)
    labels = {name: python_values(summary.table[name]) for name in by}
    keys = [{name: values[number] for name, values in labels.items()} for number in range(len(all_series))]
    sharpness, crossing = sums.sharpness.columns(summary), summary.crossing_by_group
    coverages = {name: own.to_pylist() for name, own in sharpness.items() if name.startswith("coverage_")}
    details = {name: own.total() for name, own in sums.keyed.items() if name != "times"}
    kinds = _by_step(details.pop("kinds"), cells, all_series) if details else []
    pools = {name: _by_group(part, summary.table.select(by), len(keys)) for name, part in details.items()}

    groups = {}
    for alike in alike_groups(all_series, cells.columns):
        draws = {} if alike.is_panel else _draws(alike, cells, by, settings)
        found = _evidence(alike, draws, kinds, pools, settings.bins)
        histograms = _histograms(
            alike, [each.battery.tests.get("histogram") for each in found], settings.bins
        )
        table, times = _series_table(alike, cells.keys[settings.time], draws), alike.steps.shape[1]
        # Only such a row has a lower end of +inf or an upper end of -inf. Its time's sum is that too, or NaN.
        ruled_out: Any = ~((alike.sums["z_lower"] < np.inf) & (alike.sums["z_upper"] > -np.inf)).all(axis=1)
        for row, (number, evidence, histogram) in enumerate(
            zip(alike.numbers, found, histograms, strict=True)
        ):
            battery = evidence.battery
            faults = reading.faults_of(battery, evidence.find) + [reading.RULED_OUT] * int(ruled_out[row])
            hint = _hint(evidence, faults, histogram, {name: own[number] for name, own in coverages.items()})
            effects = {
                **evidence.effects,
                "bias": Effect(evidence.fields["bias"], "outcome less forecast, in sd"),
                "spread": Effect(evidence.fields["spread"], "outcomes' spread over forecast's"),
                "histogram": Effect(histogram.misplaced, "share of rows in the wrong bin"),
                "correlogram": Effect(reading.largest_autocorrelation(battery), "largest autocorrelation"),
            }
            groups[number] = GroupDiagnosis(
                key=keys[number],
                hint=reading.with_crossing(hint) if crossing[number] else hint,
                faults=("crossing",) * bool(crossing[number]) + tuple(fault.word for fault in faults),
                horizon=alike.horizon,
                panel=alike.is_panel,
                gaps=all_series[number].gaps,
                battery=battery,
                effects={name: effects[name] for name in battery.tests},
                histogram=histogram,
                series=table.slice(row * times, times),
                **evidence.fields,
            )
    empty = "Not tested: every row is missing, invalid or of weight 0."
    return Diagnosis(
        summary,
        sharpness,
        [groups.get(number) or GroupDiagnosis(key=key, hint=empty) for number, key in enumerate(keys)],
        settings.seed,
        settings.repeats,
        score_notes=ensemble_notes(sums.members),
        test_notes=horizon_notes(settings.horizon, settings.first, all_series, cells.keys.schema),
    )


def _evidence(
    alike: Alike,
    draws: Mapping[int | None, Floats],
    kinds: Sequence[Columns],
    pools: Mapping[str, Sequence[Columns]],
    bins: int,
) -> list[Evidence]:
    if not pools:
        return list(pit_evidence(alike, draws, bins))
    own_kinds = [kinds[number] for number in alike.numbers]
    if "levels" in pools:
        levels = [pools["levels"][number]["kind"] / LEVEL_UNITS for number in alike.numbers]
        return list(quantile_evidence(alike, own_kinds, levels))
    pooled = [
        Pooled(np.minimum(own["probability"] / own["weight"], 1.0), own["weight"], own["events"])
        for own in (pools["probabilities"][number] for number in alike.numbers)
    ]
    return list(event_evidence(alike, own_kinds, pooled))


def _hint(
    evidence: Evidence,
    faults: Sequence[reading.Fault],
    histogram: PitHistogram,
    coverages: Mapping[str, float],
) -> str:
    share = histogram.misplaced
    worst, is_slight = evidence.worst or (f"{share:.1%} of rows are misplaced", share < _SLIGHT_SHARE)
    if math.isnan(evidence.battery.pvalue):
        sizes = [
            f"{name.removeprefix('coverage_')}% intervals cover {reading.percent(covered)}"
            for name, covered in coverages.items()
            if covered is not None and "corp" not in evidence.fields
        ] or [worst]
        measures = ((name, evidence.fields[name]) for name in ("bias", "spread"))
        worst = ", ".join(
            [*sizes, *(f"{name} is {size:.2f}" for name, size in measures if math.isfinite(size))]
        )
    return reading.hint(evidence.battery, faults, worst, is_slight)


def _draws(alike: Alike, cells: Part, by: Sequence[str], settings: Settings) -> dict[int | None, Floats]:
    """The normal scores of single series under each seed; where there is nothing to draw, under None."""
    lower, upper = alike.sums["z_lower"], alike.sums["z_upper"]
    if not (lower < upper).any():
        return {None: upper}
    # Only groups with one row a time are drawn, so the group and the time always identify a row.
    time, key = settings.time, settings.key
    identity = key if time in key and {*key} <= {*by, time} else (*by, time)
    columns = [
        settings.as_drawn.get(name, plain)(cells.keys[name]).take(alike.cells.ravel()) for name in identity
    ]
    return {
        seed: draw_between(lower.ravel(), upper.ravel(), seed=seed, key=columns).reshape(lower.shape)
        for seed in range(settings.seed, settings.seed + settings.repeats)
    }


def _histograms(alike: Alike, tests: Sequence[Result | None], bins: int) -> Iterator[PitHistogram]:
    sums, horizon, counts = alike.sums, alike.horizon, alike.sums["rows"].sum(axis=1).astype(int).tolist()
    owned = [test or untested(n, horizon, "see the battery") for test, n in zip(tests, counts, strict=True)]
    if alike.is_panel:
        for totals, test, n in zip(alike.spaced(sums["histogram"], 0.0), owned, counts, strict=True):
            yield histogram_of(totals, test, n=n, level=_LEVEL)
        return
    lower, upper, weight = (alike.spaced(sums[name]) for name in ("lower", "upper", "weight"))
    plain, weighted = row_counts(sums["lower"], sums["upper"], bins), np.ptp(sums["weight"], axis=1) > 0
    for row, test in enumerate(owned):
        if horizon == 1 and not weighted[row]:
            yield counted_histogram(plain[row], test, n=counts[row], level=_LEVEL)
        else:
            weights = weight[row] if weighted[row] else None
            yield series_histogram(lower[row], upper[row], bins, test, level=_LEVEL, weights=weights)


def _series_table(alike: Alike, times: pa.Array, draws: Mapping[int | None, Floats]) -> pa.Table:
    """The groups' `series`, one after the other."""
    columns = {"rows": alike.sums["rows"].astype(np.int64), "pit": alike.mean_pit}
    if draws:
        z = next(iter(draws.values()))
        jumps = alike.sums["z_lower"] < alike.sums["z_upper"]
        columns |= {
            "pit": np.where(jumps, ndtr(z), alike.sums["upper"]) if jumps.any() else alike.sums["upper"],
            "z": z,
        }
    return pa.table(
        {"time": times.take(alike.cells.ravel())} | {n: own.ravel() for n, own in columns.items()}
    )


def _by_step(part: Part, cells: Part, all_series: Sequence[Series]) -> list[Columns]:
    """Each group's share of sums that are keyed by group, time and kind, with the `step` of each."""
    group, step = np.full((2, len(cells.keys)), -1)
    for number, series in enumerate(all_series):
        group[series.rows], step[series.rows] = number, series.steps
    cell = places_among(part.keys.select(cells.keys.schema.names), cells.keys)
    return _split(part, group[cell], len(all_series), step=step[cell])


def _by_group(part: Part, keys: pa.Table, count: int) -> list[Columns]:
    """Each group's share of sums that are keyed by group and kind."""
    by = keys.column_names
    return _split(
        part, places_among(part.keys.select(by), keys) if by else np.zeros(len(part.keys), int), count
    )


def _split(part: Part, group: np.ndarray, count: int, **further: np.ndarray) -> list[Columns]:
    """In the order of their `kind`, and without those of unscored rows."""
    columns = {**part.columns, **further, "kind": part.keys.columns[-1].to_numpy()}
    rows = np.flatnonzero(columns["weight"] > 0)
    rows = rows[np.lexsort((columns["kind"][rows], group[rows]))]
    own_rows = np.split(rows, np.cumsum(np.bincount(group[rows], minlength=count))[:-1])
    return [{name: values[own] for name, values in columns.items()} for own in own_rows]
