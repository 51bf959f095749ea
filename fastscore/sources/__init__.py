"""Where rows come from: the `Source` interface, and the one that this process runs itself."""
