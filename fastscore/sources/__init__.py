"""Where rows come from. Each kind of input is a `Source`, which only feeds Arrow batches to a function."""
