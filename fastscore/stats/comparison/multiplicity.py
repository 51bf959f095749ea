"""P-values for a family of tests."""

import numpy as np

from fastscore.stats.inputs import Floats


def holm(pvalues: Floats) -> Floats:
    """Holm's (1979) adjustment, which bounds the chance of any false rejection under any dependence.

    NaN stands for a test that could not be run. It stays NaN, and is not counted.
    """
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[order] = np.maximum.accumulate(np.minimum(1.0, pvalues[order] * np.arange(len(order), 0, -1)))
    return adjusted
