"""Which forecast is better, and is the difference real? Every score is a loss."""

from fastscore.stats.comparison.conditional import giacomini_white, mincer_zarnowitz
from fastscore.stats.comparison.confidence_set import model_confidence_set
from fastscore.stats.comparison.differences import amisano_giacomini, diebold_mariano
from fastscore.stats.comparison.monte_carlo import monte_carlo_test
from fastscore.stats.comparison.skill import relative_skill

__all__ = [
    "amisano_giacomini",
    "diebold_mariano",
    "giacomini_white",
    "mincer_zarnowitz",
    "model_confidence_set",
    "monte_carlo_test",
    "relative_skill",
]
