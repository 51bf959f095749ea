"""The families of forecasts: one file each, with its parameters' domains and its formulas."""

from fastscore.families.bounded import *  # noqa: F403
from fastscore.families.by_family import ByFamily as ByFamily
from fastscore.families.continuous import *  # noqa: F403
from fastscore.families.core import *  # noqa: F403
from fastscore.families.discrete import *  # noqa: F403
from fastscore.families.forecast import FAMILIES, Forecast
from fastscore.families.mixtures import *  # noqa: F403
from fastscore.families.parameters import Column, col
from fastscore.families.tabulated import *  # noqa: F403

__all__ = ["FAMILIES", "Column", "Forecast", "col"]
__all__ += list(FAMILIES)
