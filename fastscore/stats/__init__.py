"""Tests of calibration and of forecast comparison, on plain arrays in time order. NaN marks a gap."""

from fastscore.stats.covariance import long_run_covariance
from fastscore.stats.regression import regression_wald
from fastscore.stats.results import Result, Untestable

__all__ = ["Result", "Untestable", "long_run_covariance", "regression_wald"]
