"""Compare models on a table: score and match them where the data is, then test the per-time means."""

from fastscore.calls.comparison.comparing import compare
from fastscore.calls.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
