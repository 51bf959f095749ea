"""Compare models on a table: score and match them where the data is, then test the per-time means."""

from fastscore.front.comparison.call import compare
from fastscore.front.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
