"""Areas under a distribution's tails, and under their squares, between two bounds.

They give the CRPS and moments of censored and truncated forecasts, and the threshold-weighted CRPS.
`frame`, `shapes`, `moments` and `quadrature` serve the normal, the logistic and the t. `outer` and `adaptive`
serve any family that can integrate its own tails. `clipping` turns either into a family's formulas.
"""
