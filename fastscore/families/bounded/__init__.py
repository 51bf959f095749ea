"""The normal, logistic and t distributions, censored or truncated at bounds."""

from fastscore.families.bounded.censored import Censored
from fastscore.families.bounded.truncated import Truncated

__all__ = ["Censored", "Truncated"]
