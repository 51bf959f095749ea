"""Whether a forecast has an atom at a point, so that its log score there is of a mass."""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, where


@inline
def is_atom(log_cdf: Lanes, log_cdf_left: Lanes, log_sf: Lanes, log_sf_left: Lanes) -> Lanes:
    """1 or 0. It is told in logs, so that an atom far out in either tail does not round away."""
    return where((log_cdf_left < log_cdf) | (log_sf < log_sf_left), 1.0, 0.0)
