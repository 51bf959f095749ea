"""The forms in which PITs are given: as they are, as normal scores z = Phi^-1(PIT), or as intervals."""

import inspect
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from fastscore.families import Forecast
from fastscore.scoring.arrays import apply_score
from fastscore.stats.inputs import Floats, as_probabilities, as_series
from fastscore.stats.overlap import at_horizon
from fastscore.stats.results import Result

# Any test rejects long before this, and sums of z^4 stay finite.
_LARGEST_SCORE = 1e70


def pit_interval(y: ArrayLike, forecast: Forecast) -> tuple[Floats, Floats]:
    """The ends of each row's PIT, between which `fs.pit` draws. They differ only where the forecast jumps.

    Args:
        y, forecast: the outcomes, and their forecast.

    Examples:
        >>> import fastscore as fs
        >>> lower, upper = fs.stats.pit_interval([0, 1], fs.Bernoulli(p=0.2))
        >>> lower.round(2), upper.round(2)
        (array([0. , 0.8]), array([0.8, 1. ]))
    """
    return apply_score("pit_lower", y, forecast), apply_score("pit_upper", y, forecast)


def as_pits(pit: ArrayLike | None, z: ArrayLike | None) -> Floats:
    if pit is not None and z is None:
        return as_probabilities("pit", pit)
    return ndtr(as_normal_scores(pit, z))


def as_normal_scores(pit: ArrayLike | None, z: ArrayLike | None) -> Floats:
    if pit is not None and z is None:
        return ndtri(as_probabilities("pit", pit))
    if pit is None and z is not None:
        scores = as_series("z", z)
        return np.where(np.isinf(scores), scores, np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE))
    raise ValueError("give either pit= or z=")


def as_given(pit: ArrayLike | None, z: ArrayLike | None) -> tuple[str, Floats]:
    """The keyword that the caller used, and its checked values."""
    return ("pit", as_pits(pit, z)) if z is None else ("z", as_normal_scores(pit, z))


def run_test(test: Callable[..., Result], keyword: str, values: Floats, horizon: int) -> Result:
    """Run the caller's `test`. One that takes no horizon is a one-step test, and gets sub-series."""
    if "horizon" in inspect.signature(test).parameters:
        return test(**{keyword: values}, horizon=horizon)
    return at_horizon(lambda part: test(**{keyword: part}), horizon, values)


def impossible_outcomes(z: Floats) -> str:
    """The note for a statistic that PITs of exactly 0 or 1 make infinite; empty if there are none."""
    count = np.count_nonzero(np.isinf(z))
    if not count:
        return ""
    return (
        f"the PIT is exactly 0 or 1 in {count} of the rows: their outcomes were ruled out, "
        "unless a pit= was rounded, which z=fs.normal_score(y, forecast) avoids"
    )
