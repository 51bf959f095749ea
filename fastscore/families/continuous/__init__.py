"""Continuous families beyond the normal and the t."""

from fastscore.families.continuous.laplace import Laplace
from fastscore.families.continuous.logistic import Logistic

__all__ = ["Laplace", "Logistic"]
