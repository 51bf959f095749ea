"""The calls that take a whole table, of any kind."""

from fastscore.front.evaluation import evaluate, score

__all__ = ["evaluate", "score"]
