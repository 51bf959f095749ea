from collections.abc import Mapping
from numbers import Integral
from typing import Any

from fastscore.families.domains import ANY_NUMBER, INEXACT, LABEL
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Values, parameter, setting


class ByFamily(Forecast):
    """Rows of different families: each row's label in `family` picks its forecast from `forecasts`.

    Parameters that a row's forecast does not use may be missing.

    Args:
        family: each row's label, or the column that holds it. A missing label makes the row missing.
        forecasts: a dict from labels to forecasts.

    Examples:
        >>> import fastscore as fs
        >>> forecasts = {"thin": fs.Normal(loc=1, scale=1), "flat": fs.Uniform(lower=0, upper=10)}
        >>> fs.ByFamily(family=["thin", "flat"], forecasts=forecasts).mean().round(2)
        array([1., 5.])
    """

    family: Values = parameter(LABEL)
    forecasts: Mapping[Any, Forecast] = setting()

    # Stands for the outcomes of whichever family a row has.
    outcomes = ANY_NUMBER._replace(wording="an outcome of the row's family")

    def __init__(self, family: Values, forecasts: Mapping[Any, Forecast]) -> None:
        is_valid = isinstance(forecasts, Mapping) and all(isinstance(f, Forecast) for f in forecasts.values())
        if not is_valid or not forecasts:
            raise TypeError("ByFamily needs a dict from each label to its forecast")
        if any(isinstance(label, Integral) and abs(int(label)) >= INEXACT for label in forecasts):
            raise ValueError("ByFamily cannot tell labels from 2^53 on apart: make them text")
        super().__init__(family=family, forecasts=dict(forecasts))

    @property
    def discrete(self) -> bool:  # type: ignore[override]
        return all(forecast.discrete for forecast in self.forecasts.values())

    @property
    def may_cross(self) -> bool:  # type: ignore[override]
        return any(forecast.may_cross for forecast in self.forecasts.values())

    @property
    def default_scores(self) -> tuple[str, ...]:  # type: ignore[override]
        first, *others = (forecast.default_scores for forecast in self.forecasts.values())
        return tuple(score for score in first if all(score in other for other in others)) or ("pit",)
