"""Whether a forecast has an atom or a bin at a point, so that its log score there is of a mass."""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, where


@inline
def is_atom(
    log_pit_lower: Lanes, log_pit_upper: Lanes, log_above_pit_lower: Lanes, log_above_pit_upper: Lanes
) -> Lanes:
    """1 or 0. It is told in logs, so that an atom far out in either tail does not round away."""
    return where((log_pit_lower < log_pit_upper) | (log_above_pit_upper < log_above_pit_lower), 1.0, 0.0)


@inline
def is_inside(y: Lanes, region_start: Lanes, region_end: Lanes) -> Lanes:
    """1 or 0. Only inside its region does a likelihood score read the density or mass."""
    return where((region_start < y) & (y < region_end), 1.0, 0.0)
