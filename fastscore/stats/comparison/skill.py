"""A ranking of models that did not all forecast the same cases."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from fastscore.stats.comparison.losses import named_columns
from fastscore.stats.inputs import Floats, refuse


def relative_skill(losses: ArrayLike | Mapping[str, ArrayLike]) -> Floats:
    """For each column, the geometric mean over all columns of its ratio of mean losses on shared rows.

    `losses` has one row per case and NaN where a model gave no forecast. Below 1 is better than the field.
    A rival with no shared case, or whose mean there is zero or infinite, gives no ratio. A model that
    is left with no ratio gets NaN.
    """
    _, matrix = named_columns(losses)
    refuse("losses", matrix, matrix < 0, "not be negative, since relative skill takes their ratios")
    present = (~np.isnan(matrix)).astype(np.float64)
    totals = np.nan_to_num(matrix, posinf=0.0).T @ present  # [i, j]: model i's, where j has a case too
    totals[np.isinf(matrix).T @ present > 0] = np.inf
    rivals = ~np.eye(len(totals), dtype=bool)
    usable = rivals & (totals.T > 0) & np.isfinite(totals.T)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratios = np.where(usable, np.log(totals / totals.T), 0.0)
        skill = np.exp(log_ratios.sum(axis=1) / (1 + usable.sum(axis=1)))
    return np.where(usable.any(axis=1), skill, np.nan)
