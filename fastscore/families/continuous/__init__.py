"""Continuous families beyond the normal and the t."""
