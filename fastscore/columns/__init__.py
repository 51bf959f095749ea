"""Arrow columns, as every layer above sees them: their types, values, keys and the status of their rows."""
