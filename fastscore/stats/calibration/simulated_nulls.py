"""P-values by simulation, for backtests whose hits are too rare for a chi-square law (Dufour 2006)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import chdtrc

from fastscore.stats.inputs import Floats, settle_seed, whole_number

MOST_STEPS = 50_000  # a longer series takes the chi-square law
_NUMBERS_AT_ONCE = 1 << 17
_FEW_HITS = 5


def simulated(
    statistic: float, df: int, of_pits: Callable[[Floats], Floats], steps: int, draws: int, seed: int | None
) -> dict[str, Any]:
    """A result's fields. `of_pits` gives the statistic of each row of ideal PITs, `steps` to a row."""
    draws, seed = whole_number("draws", draws), settle_seed(seed)
    if steps > MOST_STEPS:
        return {"statistic": statistic, "pvalue": chdtrc(df, statistic), "df": df}
    rng, at_once = np.random.default_rng(seed), max(1, _NUMBERS_AT_ONCE // steps)
    # Ties count against rejecting, also where rounding has split them.
    reached = sum(
        np.count_nonzero(of_pits(rng.random((min(at_once, draws - done), steps))) >= statistic * (1 - 1e-9))
        for done in range(0, draws, at_once)
    )
    return {"statistic": statistic, "pvalue": (1 + reached) / (1 + draws), "df": df, "seed": seed}


def few_hits(n: int, alpha: float) -> str:
    """The note for a sample in which a test can find little; otherwise empty."""
    is_few = n * min(alpha, 1 - alpha) < _FEW_HITS
    return f"too few hits to detect much: {n * alpha:.3g} of {n} rows should be hits" if is_few else ""
