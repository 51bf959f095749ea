"""Is a forecast distribution right? Tests and decompositions of PITs, normal scores and ensembles."""
