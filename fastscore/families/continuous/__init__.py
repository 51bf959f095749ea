"""Continuous families beyond the normal and the t."""

from fastscore.families.continuous.beta import Beta
from fastscore.families.continuous.exponential import Exponential
from fastscore.families.continuous.gamma import Gamma
from fastscore.families.continuous.ged import GED
from fastscore.families.continuous.gev import GEV
from fastscore.families.continuous.gpd import GPD
from fastscore.families.continuous.laplace import Laplace
from fastscore.families.continuous.log_laplace import LogLaplace
from fastscore.families.continuous.log_logistic import LogLogistic
from fastscore.families.continuous.log_normal import LogNormal
from fastscore.families.continuous.logistic import Logistic
from fastscore.families.continuous.skewed_t import SkewedT
from fastscore.families.continuous.two_piece_laplace import TwoPieceLaplace
from fastscore.families.continuous.two_piece_normal import TwoPieceNormal
from fastscore.families.continuous.uniform import Uniform
from fastscore.families.continuous.weibull import Weibull

__all__ = [
    "GED",
    "GEV",
    "GPD",
    "Beta",
    "Exponential",
    "Gamma",
    "Laplace",
    "LogLaplace",
    "LogLogistic",
    "LogNormal",
    "Logistic",
    "SkewedT",
    "TwoPieceLaplace",
    "TwoPieceNormal",
    "Uniform",
    "Weibull",
]
