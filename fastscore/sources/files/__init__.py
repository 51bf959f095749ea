"""The reader for files, on any filesystem: list them, skip those that cannot match, open the rest."""
