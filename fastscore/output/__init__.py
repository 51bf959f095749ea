"""`output=`: scored rows as a folder of Parquet files that can be resumed, and never loses a row."""
