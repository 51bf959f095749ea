"""All that a family of one's own needs. The manual's page on own families shows how it fits together.

A formula is a function on lanes: each argument holds one number from each of several rows, and is used like a
single number. Its arguments' names say what it needs: `y`, `level`, a parameter, or another formula.

Examples:
    >>> import fastscore as fs
    >>> from fastscore.formulas import POSITIVE, Formulas, inline, minimum, maximum, parameter
    >>> @inline
    ... def cdf(y, upper):
    ...     return minimum(1.0, maximum(0.0, y / upper)) ** 2
    >>> class Ramp(fs.Forecast):
    ...     upper = parameter(POSITIVE)
    ...     formulas = Formulas(cdf)
    >>> print(fs.pit(1.0, Ramp(upper=2.0)))
    0.25
"""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    Mask,
    all_lanes,
    any_lane,
    copysign,
    floor,
    fma,
    maximum,
    minimum,
    polynomial,
    splat,
    sqrt,
    where,
)
from fastscore.errors import FormulaError
from fastscore.families.domains import (
    ANY_NUMBER,
    COUNT,
    FINITE,
    NON_NEGATIVE,
    POSITIVE,
    POSITIVE_OR_INFINITE,
    PROBABILITY,
    Domain,
)
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formulas, Rule, term
from fastscore.families.items import Items, item, total
from fastscore.families.parameters import parameter, setting
from fastscore.special.elementary import INF, NAN, exp, expm1, log, log1p, power, softplus
from fastscore.special.gamma import log_gamma
from fastscore.special.normal import normal_cdf, normal_log_cdf, normal_quantile

__all__ = [
    "ANY_NUMBER",
    "COUNT",
    "FINITE",
    "INF",
    "NAN",
    "NON_NEGATIVE",
    "POSITIVE",
    "POSITIVE_OR_INFINITE",
    "PROBABILITY",
    "Domain",
    "Forecast",
    "FormulaError",
    "Formulas",
    "Items",
    "Lanes",
    "Mask",
    "Rule",
    "all_lanes",
    "any_lane",
    "copysign",
    "exp",
    "expm1",
    "floor",
    "fma",
    "inline",
    "item",
    "log",
    "log1p",
    "log_gamma",
    "maximum",
    "minimum",
    "normal_cdf",
    "normal_log_cdf",
    "normal_quantile",
    "outline",
    "parameter",
    "polynomial",
    "power",
    "setting",
    "softplus",
    "splat",
    "sqrt",
    "term",
    "total",
    "where",
]
