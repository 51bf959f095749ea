"""The diagnosis of one group, from its sums at each time."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from fastscore.calls.diagnosis.keyed_sums import Columns
from fastscore.calls.timeline import Series
from fastscore.stats.calibration.batteries import Battery, calibration_tests, panel_tests
from fastscore.stats.calibration.correlograms import Correlogram
from fastscore.stats.calibration.histograms import PitHistogram, histogram_of, series_histogram
from fastscore.stats.calibration.panels import COMPONENTS, smooth_components
from fastscore.stats.calibration.reading import bias_and_spread, hint
from fastscore.stats.calibration.uniformity import distance_from_uniform
from fastscore.stats.events.decompositions import Corp
from fastscore.stats.inputs import Floats
from fastscore.stats.results import Record, untested

_LEVEL = 0.95


class Effect(NamedTuple):
    """How large the miscalibration is that a test looks for, and in what `measure`."""

    size: float
    measure: str


class GroupDiagnosis(Record):
    """One group's results. A group with no scored row has only its `key` and `hint`.

    `battery` holds the tests, `effects` the size of what each looks for, and `draws` the battery under each
    of the repeated draws, if the PIT was drawn. `series` has a row for each time with a scored row: its
    `time`, its `rows`, and the mean of their `pit`; with one row a time, also the normal score `z`.
    """

    key: Mapping[str, Any]
    hint: str
    horizon: int | None = None
    panel: bool = False
    gaps: int = 0
    bias: float | None = None
    spread: float | None = None
    battery: Battery | None = None
    effects: Mapping[str, Effect] | None = None
    draws: tuple[Battery, ...] = ()
    histogram: PitHistogram | None = None
    corp: Corp | None = None
    series: pa.Table | None = None

    @property
    def correlogram(self) -> Correlogram | None:
        result = self.battery and self.battery["correlogram"]
        return result if isinstance(result, Correlogram) else None


def diagnose_series(
    sums: Columns, series: Series, bins: int, draw: Callable[[int], Floats], seeds: range
) -> dict[str, Any]:
    """The fields of a group with one row at each time. `draw` gives its normal scores for a seed."""
    assert series.horizon
    lower, upper, weight = sums["lower"], sums["upper"], sums["weight"]
    jumps = (sums["z_lower"] < sums["z_upper"]).any()
    z = draw(seeds[0]) if jumps else sums["z_upper"]
    pit = ndtr(z) if jumps else upper
    test = partial(calibration_tests, horizon=series.horizon, bins=bins)
    draws = tuple(replace(test(z=series.spaced(draw(seed))), seed=seed) for seed in seeds) if jumps else ()
    battery = draws[0] if jumps else test(z=series.spaced(z))
    histogram = series_histogram(
        series.spaced(lower),
        series.spaced(upper),
        bins,
        battery.tests.get("histogram") or untested(len(pit), series.horizon, "see the battery"),
        level=_LEVEL,
        weights=None if np.ptp(weight) == 0 else series.spaced(weight),
    )
    means = [np.average(values, weights=weight) for values in smooth_components(lower, upper)]
    gap = Effect(distance_from_uniform(pit), "largest error in a probability")
    return _reading(sums, battery, histogram, means, {"anderson_darling": gap, "subseries": gap}) | {
        "draws": draws,
        "series": {"pit": pit, "z": z},
    }


def diagnose_panel(sums: Columns, series: Series) -> dict[str, Any]:
    """The fields of a group with several rows at some time."""
    assert series.horizon
    weight, n = sums["weight"], round(sums["rows"].sum())
    with np.errstate(all="ignore"):  # the squares of extreme weights
        rows = np.fmax(np.fmin(weight**2 / sums["squared_weight"], sums["rows"]), 1.0)
    components = {name: series.spaced(sums[name] / weight) for name in COMPONENTS}
    battery = panel_tests(components, series.spaced(rows), series.horizon)
    no_test = untested(n, series.horizon, "see the battery")
    histogram = histogram_of(series.spaced(sums["histogram"], 0.0), no_test, n=n, level=_LEVEL)
    means = [sums[name].sum() / weight.sum() for name in COMPONENTS]
    effects = {
        "skew": Effect(means[2], "mean of the PIT's cubic component"),
        "tails": Effect(means[3], "mean of the PIT's quartic component"),
    }
    pit = 0.5 + sums["bias"] / weight / np.sqrt(12)
    return _reading(sums, battery, histogram, means, effects) | {"panel": True, "series": {"pit": pit}}


def _reading(
    sums: Columns, battery: Battery, histogram: PitHistogram, means: list[Any], effects: dict[str, Effect]
) -> dict[str, Any]:
    bias, spread = bias_and_spread(means[0], means[1])
    # The quadratic Wasserstein distance between N(bias, spread^2) and N(0, 1).
    moved = Effect(np.hypot(bias, spread - 1), "bias and spread together, in sd")
    correlogram = battery["correlogram"]
    beyond = (
        correlogram.acf[:, battery.horizon - 1 :] if isinstance(correlogram, Correlogram) else np.empty(0)
    )
    effects = effects | {
        "histogram": Effect(histogram.misplaced, "share of rows in the wrong bin"),
        "berkowitz": moved,
        "knueppel": moved,
        "bias": Effect(bias, "outcome less forecast, in sd"),
        "spread": Effect(spread, "outcomes' spread over forecast's"),
        "correlogram": Effect(
            np.fmax.reduce(np.abs(beyond), None, initial=np.nan), "largest autocorrelation"
        ),
    }
    # Only such a row has a lower end of +inf or an upper end of -inf. Its time's sum is that too, or NaN.
    ruled_out = not ((sums["z_lower"] < np.inf) & (sums["z_upper"] > -np.inf)).all()
    return {
        "bias": bias,
        "spread": spread,
        "battery": battery,
        "effects": {name: effects[name] for name in battery.tests},
        "histogram": histogram,
        "hint": hint(battery, histogram, bias, spread, ruled_out),
    }
