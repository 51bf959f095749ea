"""Build forecasts from a model's residuals, and derive draws, point forecasts and divergences from any."""

from fastscore.modelling.divergence import kl_divergence
from fastscore.modelling.point_forecasts import point_forecast, realised_loss
from fastscore.modelling.regression import regression_forecast
from fastscore.modelling.residuals import residual_forecast, rolling_forecast, standardize
from fastscore.modelling.sampling import sample
from fastscore.modelling.standardized_t import fit_standardized_t

__all__ = [
    "fit_standardized_t",
    "kl_divergence",
    "point_forecast",
    "realised_loss",
    "regression_forecast",
    "residual_forecast",
    "rolling_forecast",
    "sample",
    "standardize",
]
