"""Kernel densities of one sample that all rows share, at a cost a row that does not grow with the sample."""
