"""Special functions on lanes: accurate to a few units in the last place, and free of library calls."""
