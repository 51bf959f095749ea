"""Marginal calibration: do the forecasts, taken together, have the climate of the outcomes?"""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.families import Forecast
from fastscore.scoring.alignment import by_label
from fastscore.stats.inputs import Floats, as_series, present_rows, refuse
from fastscore.stats.results import Record

_DEFAULT_LEVELS = np.linspace(0, 1, 101)


class MarginalCalibration(Record):
    """At each of `thresholds`: the mean `forecast` CDF, and the share of outcomes `observed` up to it."""

    thresholds: Floats
    forecast: Floats
    observed: Floats
    n: int

    @property
    def difference(self) -> Floats:
        return self.forecast - self.observed


@by_label("y", "forecast", result="pooled")
def marginal_calibration(
    y: ArrayLike, forecast: Forecast, *, thresholds: ArrayLike | None = None
) -> MarginalCalibration:
    """Compare the mean forecast CDF with the outcomes' (Gneiting, Balabdaoui and Raftery 2007).

    `thresholds` are the outcomes' distinct percentiles by default.
    """
    outcomes = as_series("y", y)
    at_outcomes = forecast.cdf(outcomes)
    if at_outcomes.shape != outcomes.shape:
        raise ValueError("the forecast must have one row for each outcome, or a single one for all")
    present = present_rows(at_outcomes)
    ordered = np.sort(outcomes[present])
    if thresholds is None:
        thresholds = np.unique(np.quantile(ordered, _DEFAULT_LEVELS, method="inverted_cdf"))
    points = as_series("thresholds", thresholds)
    refuse("thresholds", points, np.isnan(points), "have no missing value")
    return MarginalCalibration(
        thresholds=points,
        forecast=np.array([np.mean(forecast.cdf(np.full(len(outcomes), x))[present]) for x in points]),
        observed=np.searchsorted(ordered, points, "right") / len(ordered),
        n=len(ordered),
    )
