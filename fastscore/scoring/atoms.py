"""Whether a forecast has an atom or a bin at a point, so that its log score there is of a mass."""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, where


@inline
def is_atom(
    log_pit_lower: Lanes, log_pit_upper: Lanes, log_above_pit_lower: Lanes, log_above_pit_upper: Lanes
) -> Lanes:
    """1 or 0. It is told in logs, so that an atom far out in either tail does not round away."""
    return where((log_pit_lower < log_pit_upper) | (log_above_pit_upper < log_above_pit_lower), 1.0, 0.0)
