"""The row filter: `where=` is parsed to one condition, which Arrow evaluates and readers push down."""
