"""Families that are sums of smooth components."""
