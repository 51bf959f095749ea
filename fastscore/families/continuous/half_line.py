"""Terms shared by the families of the form scale Z, with Z >= 0."""

import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, where
from fastscore.families.domains import Domain
from fastscore.special.elementary import INF, SMALLEST_NORMAL, exp, log

# A smaller rate has no finite scale. An infinite one is scale 0.
RATE = Domain(SMALLEST_NORMAL, math.inf, "above 0 (at least 2.3e-308)")


@inline
def scale_from_rate(rate: Lanes) -> Lanes:
    return 1.0 / rate


@inline
def logpdf_at_end(power: Lanes, flat: Lanes) -> Lanes:
    """The limit at 0 of the log of a density that goes like y^(power - 1), which is `flat` for power 1."""
    return where(power == 1.0, flat, where(power < 1.0, INF, -INF))


@inline
def logpdf(y: Lanes, shape: Lanes, scale: Lanes, log_factor: Lanes) -> Lanes:
    """From `log_factor`, the log of y times the density."""
    result = where(y > 0.0, log_factor - log(y), -INF)
    if any_lane(y == 0.0):
        result = where(y == 0.0, where(scale == 0.0, 0.0, logpdf_at_end(shape, -log(scale))), result)
    return result


@outline
def scaled_exp(scale: Lanes, x: Lanes) -> Lanes:
    """scale e^x, also where e^x alone leaves the range of doubles."""
    return where(scale == 0.0, 0.0, where(abs(x) < 700.0, scale * exp(x), exp(x + log(scale))))
