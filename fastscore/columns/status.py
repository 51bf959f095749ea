"""What became of a row. A kernel gives INVALID plus the number of the first check that the row fails."""

SCORED, MISSING, INVALID = range(3)
