"""Marginal calibration: do the forecasts, taken together, have the climate of the outcomes?"""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.columns.precision import comparable, precision_of
from fastscore.families import Forecast
from fastscore.scoring.alignment import by_label
from fastscore.scoring.feeds import as_array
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

    Args:
        y, forecast: the outcomes, and their forecast.

    Examples:
        >>> import fastscore as fs
        >>> forecast = fs.Normal(loc=0, scale=1)
        >>> fs.stats.marginal_calibration([-1, 1, 2, 3], forecast, thresholds=[0, 2]).difference.round(3)
        array([0.25 , 0.227])
    """
    outcomes = as_series("y", y)
    at_outcomes, precision = forecast.cdf(outcomes), precision_of(as_array(y))
    if at_outcomes.shape != outcomes.shape:
        raise ValueError("the forecast must have one row for each outcome, or a single one for all")
    present = present_rows(at_outcomes)
    ordered = np.sort(outcomes[present])
    if thresholds is None:
        percentiles = np.quantile(ordered, _DEFAULT_LEVELS, method="inverted_cdf")
        thresholds = comparable(np.unique(percentiles), precision)
    points = as_series("thresholds", thresholds)
    refuse("thresholds", points, np.isnan(points), "have no missing value")
    given = comparable(points, precision_of(as_array(thresholds)))
    precision = min(precision, precision_of(given))
    counts = np.searchsorted(comparable(ordered, precision), comparable(points, precision), "right")
    return MarginalCalibration(
        thresholds=points,
        forecast=np.array([np.mean(forecast.cdf(np.full(len(outcomes), x))[present]) for x in given]),
        observed=counts / len(ordered),
        n=len(ordered),
    )
