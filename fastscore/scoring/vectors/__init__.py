"""Scores of a vector of outcomes against an ensemble of vectors: the energy and variogram scores."""
