"""Censored and truncated forms of other families."""
