"""Terms shared by the families of the form scale Z, with Z >= 0."""

import math

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes
from fastscore.families.domains import Domain
from fastscore.special.elementary import SMALLEST_NORMAL

# A smaller rate has no finite scale. An infinite one is scale 0.
RATE = Domain(SMALLEST_NORMAL, math.inf, "above 0 (at least 2.3e-308)")


@inline
def scale_from_rate(rate: Lanes) -> Lanes:
    return 1.0 / rate
