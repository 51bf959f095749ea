"""P-values for a family of tests."""

import numpy as np

from fastscore.stats.inputs import Floats


def holm(pvalues: Floats) -> Floats:
    """Holm's (1979) adjustment, which bounds the chance of any false rejection under any dependence.

    A family runs along the last axis. NaN stands for a test that could not be run, and is not counted.
    """
    order = np.argsort(pvalues)
    remaining = np.count_nonzero(~np.isnan(pvalues), axis=-1, keepdims=True) - np.arange(pvalues.shape[-1])
    ordered = np.maximum.accumulate(np.minimum(1.0, np.take_along_axis(pvalues, order, -1) * remaining), -1)
    return np.take_along_axis(ordered, np.argsort(order), -1)
