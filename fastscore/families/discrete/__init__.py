"""Families of events and counts."""

from fastscore.families.discrete.bernoulli import Bernoulli
from fastscore.families.discrete.binomial import Binomial
from fastscore.families.discrete.hypergeometric import Hypergeometric
from fastscore.families.discrete.negative_binomial import NegativeBinomial
from fastscore.families.discrete.poisson import Poisson

__all__ = ["Bernoulli", "Binomial", "Hypergeometric", "NegativeBinomial", "Poisson"]
