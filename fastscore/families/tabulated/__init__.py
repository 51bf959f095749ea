"""Families given by a list of members, quantiles or probabilities."""
