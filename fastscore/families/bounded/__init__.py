"""Families built on a base: censored or truncated at bounds, or with more mass at 0."""

from fastscore.families.bounded.censored import Censored
from fastscore.families.bounded.truncated import Truncated
from fastscore.families.bounded.zero_inflated import ZeroInflated

__all__ = ["Censored", "Truncated", "ZeroInflated"]
