"""The diagnosis of one group."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from fastscore.stats.calibration.batteries import Battery
from fastscore.stats.calibration.correlograms import Correlogram
from fastscore.stats.calibration.histograms import PitHistogram
from fastscore.stats.calibration.levels import QuantileCoverage
from fastscore.stats.events.decompositions import Corp
from fastscore.stats.results import Record


class Effect(NamedTuple):
    """How large the miscalibration is that a test looks for, and in what `measure`."""

    size: float
    measure: str


class GroupDiagnosis(Record):
    """One group's results. A group with no scored row has only its `key` and `hint`.

    `faults` are the words that the hint uses. `battery` holds the tests, `effects` the size of what each
    looks for, and `draws` the battery under each of the repeated draws, if the PIT was drawn. Events have a
    `corp`, and quantiles a `coverage`. `series` has a row for each time with a scored row: its `time`, its
    `rows`, and the mean of their `pit`; with one row a time, also the normal score `z`.
    """

    key: Mapping[str, Any]
    hint: str
    faults: tuple[str, ...] = ()
    horizon: int | None = None
    panel: bool = False
    gaps: int = 0
    bias: float | None = None
    spread: float | None = None
    below_1: float | None = None
    above_99: float | None = None
    battery: Battery | None = None
    effects: Mapping[str, Effect] | None = None
    draws: tuple[Battery, ...] = ()
    histogram: PitHistogram | None = None
    corp: Corp | None = None
    coverage: QuantileCoverage | None = None
    series: pa.Table | None = None

    @property
    def correlogram(self) -> Correlogram | None:
        result = self.battery and self.battery["correlogram"]
        return result if isinstance(result, Correlogram) else None
