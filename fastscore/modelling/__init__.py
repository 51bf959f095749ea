"""Build forecasts from residuals or from SciPy, and derive draws, point forecasts and divergences."""

from fastscore.modelling.divergence import kl_divergence
from fastscore.modelling.point_forecasts import point_forecast, realised_loss
from fastscore.modelling.regression import regression_forecast
from fastscore.modelling.residuals import residual_forecast, rolling_forecast, standardize
from fastscore.modelling.sampling import sample
from fastscore.modelling.scipy_families import from_scipy
from fastscore.modelling.standardized_t import fit_standardized_t

__all__ = [
    "fit_standardized_t",
    "from_scipy",
    "kl_divergence",
    "point_forecast",
    "realised_loss",
    "regression_forecast",
    "residual_forecast",
    "rolling_forecast",
    "sample",
    "standardize",
]
