"""What `Censored` and `Truncated` share: their bounds, their bases, and the CRPS and moments."""

import dataclasses
import math
from collections.abc import Callable, Mapping

from fastscore.families.bounded import frame, moments, shapes
from fastscore.families.continuous import Logistic
from fastscore.families.core import Normal, StudentT
from fastscore.families.domains import LARGEST, Domain
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Formulas, term

LOWER = Domain(-math.inf, LARGEST, "below inf")
UPPER = Domain(-LARGEST, math.inf, "above -inf")

KINDS: Mapping[type[Forecast], int] = {
    Normal: shapes.NORMAL,
    Logistic: shapes.LOGISTIC,
    StudentT: shapes.STUDENT,
}
# Every base gets a df in each row, so that the three share their kernels.
_DF = dataclasses.replace(StudentT.parameters["df"], hoisted=False)


def for_each_base(extend: Callable[[Formulas, Formulas], Formulas]) -> dict[type[Forecast], Formulas]:
    """A family's formulas over each base. `extend` gets the shared ones and the base's."""
    shared = Formulas(
        *(
            shapes.shape,
            frame.frame,
            moments.ends,
            moments.crps,
            moments.shift,
            moments.mean,
            moments.variance,
        ),
        lower=-math.inf,
        upper=math.inf,
    )
    return {
        base: extend(shared.extended(scale=term("scale", within=base.formulas)), base.formulas)
        for base in KINDS
    }


class Bounded(Forecast):
    def check(self) -> None:
        if type(self.base) not in KINDS:
            given = f"the class {self.base.__name__}" if isinstance(self.base, type) else repr(self.base)
            family = type(self).__name__
            raise TypeError(f"{family} needs a Normal, Logistic or StudentT forecast as base=, not {given}")

    def over_base(self, formulas: Mapping[type[Forecast], Formulas], truncated: bool) -> Model:
        base, arguments = type(self.base), self.base.arguments()
        _, df = arguments.pop("df", (None, math.inf))
        constants = {"kind": (None, KINDS[base]), "truncated": (None, truncated)}
        return Model(formulas[base], {"df": (_DF, df), **arguments, **self.arguments(), **constants})
