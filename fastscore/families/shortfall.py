"""The expected shortfall, and the loss that judges it together with the quantile.

`tail_side` is -1 for the tail below `level`, and 1 for that above. A family defines `shortfall`, the mean of
its quantile function over that tail, for levels strictly between 0 and 1.
"""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, fma, maximum, minimum, where
from fastscore.families.formulas import Formulas, Rule
from fastscore.special.elementary import INF, log


@inline
def tail_mass(level: Lanes, tail_side: Lanes) -> Lanes:
    return where(tail_side > 0.0, 1.0 - level, level)


@inline
def expected_shortfall(
    level: Lanes, tail_mass: Lanes, shortfall: Lanes, quantile: Lanes, mean: Lanes
) -> Lanes:
    return where((level > 0.0) & (level < 1.0), shortfall, where(tail_mass > 0.0, mean, quantile))


@inline
def fz(y: Lanes, level: Lanes, quantile: Lanes, shortfall: Lanes) -> Lanes:
    """Patton, Ziegel and Chen (2019), equation 6."""
    bracket = (quantile - maximum(quantile - y, 0.0) / level) / shortfall
    return where(shortfall > -INF, bracket + (log(-shortfall) - 1.0), INF)


@inline
def is_loss(shortfall: Lanes) -> Mask:
    return shortfall < 0.0


@inline
def from_overhang(quantile: Lanes, tail_side: Lanes, tail_mass: Lanes, beyond: Lanes) -> Lanes:
    """`beyond` is the mean distance by which outcomes pass the quantile. This holds at atoms too."""
    return where(abs(quantile) < INF, fma(tail_side, beyond / tail_mass, quantile), quantile)


@inline
def of_symmetric(level: Lanes, tail_side: Lanes, tail_mass: Lanes, tail_mean: Lanes) -> Lanes:
    """For a standard Z. `tail_mean` is E[Z | Z > z], at the size z of the quantile."""
    return tail_side * (minimum(level, 1.0 - level) / tail_mass) * tail_mean


SHORTFALL = Formulas(
    *(tail_mass, expected_shortfall, fz),
    tail_side=-1.0,
    rules=[Rule(is_loss, "fz needs an expected shortfall below 0", needed_by="fz")],
)
