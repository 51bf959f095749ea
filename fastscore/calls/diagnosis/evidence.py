"""The tests that suit each kind of forecast, and the sizes of what they look for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from fastscore.calls.diagnosis.alike import Alike
from fastscore.calls.diagnosis.groups import Effect
from fastscore.calls.diagnosis.keyed_sums import Columns
from fastscore.calls.diagnosis.reduction import LEVEL_UNITS
from fastscore.stats.calibration import reading
from fastscore.stats.calibration.batteries import Battery, panel_batteries, series_batteries
from fastscore.stats.calibration.levels import Placed, level_battery
from fastscore.stats.calibration.panels import COMPONENTS
from fastscore.stats.calibration.rates import fewest_independent
from fastscore.stats.calibration.reading import Fault, Noise
from fastscore.stats.calibration.shapes import FAR, Shape, shape_of, shape_of_levels
from fastscore.stats.calibration.uniformity import distance_from_uniform
from fastscore.stats.cosines import standard_errors
from fastscore.stats.events.batteries import panel_battery, series_battery
from fastscore.stats.events.decompositions import corp_of
from fastscore.stats.events.grouping import Pooled
from fastscore.stats.events.reading import event_faults, event_shape
from fastscore.stats.inputs import Floats, sums_by

_MOST_LEVELS = 200
# Miscalibration that costs under this share of the Brier score is slight.
_SLIGHT_LOSS = 0.002


class Evidence(NamedTuple):
    """`find` gives the faults that reach some number of standard errors; `fields` go into the group's result.

    `worst` is the largest flaw in words, and whether it is slight, where a histogram would not tell.
    """

    battery: Battery
    effects: Mapping[str, Effect]
    find: Callable[[float], list[Fault]]
    fields: Mapping[str, Any]
    worst: tuple[str, bool] | None = None


def pit_evidence(alike: Alike, draws: Mapping[int | None, Floats], bins: int) -> Iterator[Evidence]:
    """For whole distributions. A series is tested under each of the `draws` of its normal scores."""
    noise = cache(partial(_noise, alike))
    if alike.is_panel:
        components = {name: alike.spaced(alike.terms[name]) for name in COMPONENTS}
        by_draw = [panel_batteries(components, alike.spaced(alike.effective_rows), alike.horizon)]
        distances = [math.nan] * len(alike.numbers)
    else:
        pits = [ndtr(z) for z in draws.values()]
        by_draw = [
            series_batteries(alike.spaced(pit), alike.spaced(z), alike.horizon, bins)
            for pit, z in zip(pits, draws.values(), strict=True)
        ]
        distances = distance_from_uniform(pits[0]).tolist()
    jumps: Any = (alike.sums["z_lower"] < alike.sums["z_upper"]).any(axis=1) & (not alike.is_panel)

    def faults(row: int, shape: Shape, errors: float) -> list[Fault]:
        return reading.shape_faults(shape, noise()[row], errors)

    for row, shape in enumerate(_shapes(alike)):
        seeded = zip(by_draw, draws, strict=True) if jumps[row] else ()
        drawn = tuple(replace(batteries[row], seed=seed) for batteries, seed in seeded)
        gap = Effect(distances[row], "largest error in a probability")
        effects = {
            "anderson_darling": gap,
            "subseries": gap,
            # The quadratic Wasserstein distance between N(bias, spread^2) and N(0, 1).
            "berkowitz": Effect(math.hypot(shape.bias, shape.spread - 1), "bias and spread together, in sd"),
            "skew": Effect(shape.components[2], "mean of the PIT's cubic component"),
            "tails": Effect(shape.components[3], "mean of the PIT's quartic component"),
        }
        assert shape.tails
        fields = {
            "bias": shape.bias,
            "spread": shape.spread,
            "below_1": shape.tails.below,
            "above_99": shape.tails.above,
        }
        battery = drawn[0] if drawn else by_draw[0][row]
        yield Evidence(battery, effects, partial(faults, row, shape), fields | {"draws": drawn})


def quantile_evidence(alike: Alike, kinds: Sequence[Columns], levels: Sequence[Floats]) -> Iterator[Evidence]:
    """`kinds` has each group's sums by time step and by the levels around the outcome."""
    noise, pits = cache(partial(_noise, alike)), alike.spaced(alike.mean_pit)
    rows = alike.spaced(alike.effective_rows)

    def evidence(row: int, own: Columns, given: Floats) -> Evidence:
        inner = given[(given > 0) & (given < 1)]
        inner = inner[np.linspace(0, len(inner) - 1, min(len(inner), _MOST_LEVELS)).astype(int)]
        lower, upper = np.divmod(own["kind"], LEVEL_UNITS + 1)
        battery, coverage = level_battery(
            inner if len(inner) else np.array([0.5]),
            Placed(own["step"], lower / LEVEL_UNITS, upper / LEVEL_UNITS, own["weight"]),
            pits[row],
            rows[row] if alike.is_panel else None,
            alike.horizon,
            round(alike.sums["rows"][row].sum()),
        )
        shape, errors = shape_of_levels(coverage), coverage.nearest - coverage.levels
        worst = int(np.argmax(np.abs(errors) / np.sqrt(coverage.levels * (1 - coverage.levels))))
        effects = {
            "levels": Effect(float(np.abs(errors).max()), "largest error in a level"),
            "intervals": Effect(float(np.abs(errors - errors[::-1]).max()), "largest error in a coverage"),
        }
        fields = {"bias": shape.bias, "spread": shape.spread, "coverage": coverage}
        fields["below_1"] = next(iter(coverage.below[coverage.levels == FAR]), None)
        fields["above_99"] = next(iter(1 - coverage.at_most[coverage.levels == 1 - FAR]), None)
        is_slight = np.abs(ndtri(coverage.nearest) - ndtri(coverage.levels)).max() < 2 * reading.NEGLIGIBLE
        return Evidence(
            battery,
            effects,
            lambda errors: reading.level_faults(shape, noise()[row], coverage, errors),
            fields,
            (reading.level_in_words(coverage, worst), bool(is_slight)),
        )

    return map(evidence, range(len(kinds)), kinds, levels)


def event_evidence(alike: Alike, kinds: Sequence[Columns], pools: Sequence[Pooled]) -> Iterator[Evidence]:
    """`kinds` has each group's sums by time step and band of probabilities."""
    length, horizon = alike.steps[0, -1] + 1, alike.horizon
    for own, pooled, rows in zip(kinds, pools, alike.spaced(alike.effective_rows), strict=True):
        bands, band = np.unique(own["kind"], return_inverse=True)
        sums = {}
        for name in ("weight", "events", "probability", "rows"):
            by_band = sums_by(band * length + own["step"], own[name], len(bands) * length).reshape(-1, length)
            sums[name] = np.vstack([by_band.sum(axis=0), by_band])
        weight = np.where(sums["weight"] > 0, sums["weight"], np.nan)
        rates, expected = sums["events"] / weight, np.minimum(sums["probability"] / weight, 1.0)
        n, fewest = round(sums["rows"][0].sum()), fewest_independent(~np.isnan(rows)[None], horizon)[0]
        shape = event_shape(pooled)
        if alike.is_panel:
            battery = panel_battery(
                rates, expected, np.fmax(sums["rows"] * rows / np.fmax(sums["rows"][0], 1), 1), horizon
            )
            (se,), _ = standard_errors(rates[:1] - expected[:1], horizon, persistent=False)
            worth = float(np.clip((shape.rate_error / se) ** 2, fewest, n)) if se > 0 else fewest
        else:
            battery, worth = series_battery(rates[0], expected[0], horizon), fewest
        corp = replace(corp_of(pooled, n), effective_n=worth)
        lost = Effect(corp.miscalibration, "Brier score lost to miscalibration")
        effects = dict.fromkeys(("bands", "seillier_dawid", "kernel_calibration"), lost)
        effects["rate"] = Effect(shape.rate - shape.expected, "event's rate less its probability")
        fields = {"bias": shape.bias, "spread": shape.spread, "corp": corp}
        worst = (shape.in_words, corp.miscalibration < _SLIGHT_LOSS * corp.score)
        yield Evidence(battery, effects, partial(event_faults, shape, worth), fields, worst)


def _shapes(alike: Alike) -> list[Shape]:
    shares = alike.sums["weight"] / alike.sums["weight"].sum(axis=1, keepdims=True)
    means = np.array([np.einsum("gt,gt->g", values, shares) for values in alike.terms.values()])
    members = np.sum(alike.sums.get("members", np.full_like(shares, np.inf)), axis=1) / alike.sums[
        "rows"
    ].sum(axis=1)
    return [
        shape_of(dict(zip(alike.terms, own, strict=True)), size, is_count="error" in alike.sums)
        for own, size in zip(means.T.tolist(), members.tolist(), strict=True)
    ]


def _noise(alike: Alike) -> list[Noise]:
    """How far each group's measures vary by chance, under whatever dependence it shows."""
    series = np.concatenate([alike.spaced(alike.terms[name]) for name in ("z", *COMPONENTS[:3])])
    estimated = standard_errors(series, alike.horizon)[0].reshape(len(Noise._fields), -1)
    times = alike.steps.shape[1]
    independent = np.sqrt(np.mean(1 / alike.effective_rows, axis=1) / times)
    errors = np.maximum(np.nan_to_num(estimated, nan=math.sqrt(alike.horizon / times)), independent)
    return [Noise(*own) for own in errors.T.tolist()]
