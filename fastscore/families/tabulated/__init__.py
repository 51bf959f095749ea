"""Families given by a list of members, quantiles or probabilities."""

from fastscore.families.tabulated.categorical import Categorical
from fastscore.families.tabulated.cumulative import Cumulative
from fastscore.families.tabulated.ensemble import Ensemble
from fastscore.families.tabulated.histogram import Histogram
from fastscore.families.tabulated.quantiles import Quantiles

__all__ = ["Categorical", "Cumulative", "Ensemble", "Histogram", "Quantiles"]
