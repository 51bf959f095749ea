"""Is the probability of an event right? Tests and decompositions of binary forecasts."""
