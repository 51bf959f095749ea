"""Scores summed by group, in a form that merges under any split of the rows."""

from fastscore.summaries.scorer import Scorer
from fastscore.summaries.summary import Summary

__all__ = ["Scorer", "Summary"]
