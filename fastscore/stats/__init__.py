"""Tests of calibration and of forecast comparison, on plain arrays in time order. NaN marks a gap."""

from fastscore.stats.calibration.batteries import calibration_tests
from fastscore.stats.calibration.conditional import by_regime, conditional_calibration
from fastscore.stats.calibration.correlograms import correlogram
from fastscore.stats.calibration.coverage import christoffersen, kupiec
from fastscore.stats.calibration.dependent import knueppel, rossi_sekhposyan
from fastscore.stats.calibration.dynamic_quantile import dynamic_quantile
from fastscore.stats.calibration.ensembles import hersbach, rank_histogram
from fastscore.stats.calibration.histograms import nonrandomized_histogram, pit_histogram
from fastscore.stats.calibration.likelihood_ratios import berkowitz, berkowitz_multistep, berkowitz_tail
from fastscore.stats.calibration.marginal import marginal_calibration
from fastscore.stats.calibration.pits import pit_interval
from fastscore.stats.calibration.shortfall import du_escanciano
from fastscore.stats.calibration.uniformity import (
    anderson_darling,
    cramer_von_mises,
    kolmogorov_smirnov,
    subseries,
)
from fastscore.stats.comparison import (
    amisano_giacomini,
    diebold_mariano,
    giacomini_white,
    mincer_zarnowitz,
    model_confidence_set,
    monte_carlo_test,
    relative_skill,
)
from fastscore.stats.covariance import long_run_covariance
from fastscore.stats.events.bands import consistency_band
from fastscore.stats.events.dawid import seillier_dawid
from fastscore.stats.events.decompositions import corp, murphy
from fastscore.stats.events.discrimination import economic_value, roc
from fastscore.stats.events.smoothing import kernel_calibration
from fastscore.stats.regression import regression_wald
from fastscore.stats.results import Result, Untestable

__all__ = [
    "Result",
    "Untestable",
    "amisano_giacomini",
    "anderson_darling",
    "berkowitz",
    "berkowitz_multistep",
    "berkowitz_tail",
    "by_regime",
    "calibration_tests",
    "christoffersen",
    "conditional_calibration",
    "consistency_band",
    "corp",
    "correlogram",
    "cramer_von_mises",
    "diebold_mariano",
    "du_escanciano",
    "dynamic_quantile",
    "economic_value",
    "giacomini_white",
    "hersbach",
    "kernel_calibration",
    "knueppel",
    "kolmogorov_smirnov",
    "kupiec",
    "long_run_covariance",
    "marginal_calibration",
    "mincer_zarnowitz",
    "model_confidence_set",
    "monte_carlo_test",
    "murphy",
    "nonrandomized_histogram",
    "pit_histogram",
    "pit_interval",
    "rank_histogram",
    "regression_wald",
    "relative_skill",
    "roc",
    "rossi_sekhposyan",
    "seillier_dawid",
    "subseries",
]
