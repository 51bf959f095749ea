"""Families of events and counts."""

from fastscore.families.discrete.bernoulli import Bernoulli

__all__ = ["Bernoulli"]
