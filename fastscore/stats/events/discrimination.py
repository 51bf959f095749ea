"""How well probabilities tell events from non-events, and what that is worth to someone who acts on them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from fastscore.scoring.alignment import by_label
from fastscore.stats.events.grouping import Pooled, pooled_cases
from fastscore.stats.inputs import Floats, as_series, refuse
from fastscore.stats.results import Record, Untestable


class Roc(Record):
    """The rates of warning whenever the probability is at least each of the falling `thresholds`.

    The first threshold is infinite, so the curve runs from (0, 0) to (1, 1).
    """

    area: float
    base_rate: float
    n: int
    thresholds: Floats
    hit_rates: Floats
    false_alarm_rates: Floats


class EconomicValue(Record):
    """For each cost-loss ratio, the share of a perfect forecast's savings over climatology that is realised.

    `values` act when the probability is at least the ratio. `potential` acts at the best of all `thresholds`.
    """

    base_rate: float
    n: int
    ratios: Floats
    values: Floats
    potential: Floats
    thresholds: Floats


@by_label("y", "p", "weights", result="pooled")
def roc(y: ArrayLike, p: ArrayLike, *, weights: ArrayLike | None = None) -> Roc:
    """The relative operating characteristic (Mason 1982): the hit rate against the false alarm rate.

    Its area is the chance that an event had a higher probability than a non-event, where a tie counts half.

    Args:
        y: 1 where the event occurred and 0 where not, in any shape.
        p: the forecast probabilities, in the same shape.
        weights: of the cases, such as the areas of their cells.

    Examples:
        >>> import fastscore as fs
        >>> fs.stats.roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).area
        0.75
    """
    pooled, n, _ = pooled_cases(y, p, weights)
    return _roc_of(pooled, n)


@by_label("y", "p", "weights", result="pooled")
def economic_value(
    y: ArrayLike, p: ArrayLike, *, ratios: ArrayLike | None = None, weights: ArrayLike | None = None
) -> EconomicValue:
    """The relative economic value in the cost-loss model (Richardson 2000).

    With the base rate s, the ratio r of a protection's cost to the loss that it prevents, and the rates H and
    F of hits and false alarms, it is (min(r, s) - r (s H + (1 - s) F) - s (1 - H)) / (min(r, s) - r s).

    Args:
        y, p, weights: as in `roc`.
        ratios: the cost-loss ratios, between 0 and 1. By default 0.01, 0.02, ..., 0.99.

    Examples:
        >>> import fastscore as fs
        >>> fs.stats.economic_value([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], ratios=[0.5]).values
        array([0.5])
    """
    costs = np.arange(1, 100) / 100 if ratios is None else as_series("ratios", np.atleast_1d(ratios))
    refuse("ratios", costs, ~((costs > 0) & (costs < 1)), "lie strictly between 0 and 1")
    pooled, n, _ = pooled_cases(y, p, weights)
    curve = _roc_of(pooled, n)
    rate, count = curve.base_rate, len(pooled.forecasts)

    def value(points: np.ndarray) -> Floats:
        hits, alarms = rate * curve.hit_rates[points], (1 - rate) * curve.false_alarm_rates[points]
        climate = np.minimum(costs, rate)
        return (climate - costs * (hits + alarms) - (rate - hits)) / (climate - costs * rate)

    # It pays to act just where the recalibrated probability reaches the ratio.
    calibrated = isotonic_regression(pooled.events / pooled.counts, weights=pooled.counts).x
    best = count - np.searchsorted(calibrated, costs)
    # A probability that was stored as float32 still reaches the ratio that it stands for.
    at_face = count - np.searchsorted(pooled.forecasts.astype(np.float32), costs.astype(np.float32))
    return EconomicValue(
        base_rate=rate,
        n=n,
        ratios=costs,
        values=value(at_face),
        potential=np.maximum(value(best), 0.0),
        thresholds=curve.thresholds[best],
    )


def _roc_of(pooled: Pooled, n: int) -> Roc:
    hits, alarms = (
        np.append(0.0, own[::-1].cumsum()) for own in (pooled.events, pooled.counts - pooled.events)
    )
    if not (hits[-1] > 0 and alarms[-1] > 0):
        raise Untestable(
            f"the event {'always' if hits[-1] else 'never'} occurred, so there is nothing to tell apart"
        )
    return Roc(
        area=np.trapezoid(hits / hits[-1], alarms / alarms[-1]),
        base_rate=hits[-1] / (hits[-1] + alarms[-1]),
        n=n,
        thresholds=np.append(np.inf, pooled.forecasts[::-1]),
        hit_rates=hits / hits[-1],
        false_alarm_rates=alarms / alarms[-1],
    )
