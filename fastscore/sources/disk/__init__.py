"""Sorts and joins of more rows than fit in memory, on DuckDB."""
