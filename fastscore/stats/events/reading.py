"""How large the faults of event forecasts are, and their names."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from fastscore.stats.calibration.reading import NEGLIGIBLE, Fault, percent
from fastscore.stats.events.grouping import Pooled

_STEPS = 25
_SUREST = 1e-6  # a probability nearer to 0 or 1 would have all the leverage


class EventShape(NamedTuple):
    """The event's `rate` against the `expected` one, and the `slope` of its log odds on the forecast's.

    The standard errors are those of one independent row.
    """

    rate: float
    expected: float
    rate_error: float
    slope: float
    slope_error: float

    @property
    def bias(self) -> float:
        return 0.0 if self.rate == self.expected else float(ndtri(self.rate) - ndtri(self.expected))

    @property
    def spread(self) -> float:
        return math.inf if self.slope <= 0 else 1 / self.slope

    @property
    def in_words(self) -> str:
        rate, expected = percent(self.rate), percent(self.expected)
        return f"the event happened in {rate} of rows, against a forecast of {expected}"


def event_shape(pooled: Pooled) -> EventShape:
    shares, events = pooled.counts / pooled.counts.sum(), pooled.events / pooled.counts.sum()
    p, rate = pooled.forecasts, min(float(events.sum()), 1.0)
    overall = (rate, min(float(shares @ p), 1.0), math.sqrt(max(shares @ (p * (1 - p)), 0.0)))
    if np.ptp(p) < 1e-4 or not 0 < rate < 1:
        return EventShape(*overall, math.nan, math.nan)
    odds = logit(np.clip(p, _SUREST, 1 - _SUREST))
    design = np.stack([np.ones(len(p)), odds - shares @ odds])

    def information(fitted: np.ndarray) -> np.ndarray:
        return (design * (shares * fitted * (1 - fitted))) @ design.T + 1e-12 * np.eye(2)

    # From a flat line Newton's steps fall short, not beyond. They stop short too if the outcomes separate.
    line = np.array([logit(rate), 0.0])
    for _ in range(_STEPS):
        fitted = expit(line @ design)
        step = np.linalg.solve(information(fitted), design @ (events - shares * fitted))
        line += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return EventShape(*overall, float(line[1]), math.sqrt(np.linalg.inv(information(p))[1, 1]))


def event_faults(shape: EventShape, effective_n: float, errors: float) -> list[Fault]:
    """The faults that reach so many standard `errors`."""
    faults, reach = [], errors / math.sqrt(effective_n)
    if abs(shape.bias) > NEGLIGIBLE and abs(shape.rate - shape.expected) > reach * shape.rate_error:
        faults.append(Fault("biased", shape.in_words))
    if abs(shape.slope - 1) > max(NEGLIGIBLE, reach * shape.slope_error):
        word, odds = ("too narrow", "too near 0 and 1") if shape.slope < 1 else ("too wide", "too cautious")
        faults.append(Fault(word, f"its probabilities are {odds}"))
    return faults
