"""Continuous families beyond the normal and the t."""

from fastscore.families.continuous.exponential import Exponential
from fastscore.families.continuous.gpd import GPD
from fastscore.families.continuous.laplace import Laplace
from fastscore.families.continuous.log_normal import LogNormal
from fastscore.families.continuous.logistic import Logistic
from fastscore.families.continuous.two_piece_normal import TwoPieceNormal
from fastscore.families.continuous.uniform import Uniform

__all__ = ["GPD", "Exponential", "Laplace", "LogNormal", "Logistic", "TwoPieceNormal", "Uniform"]
