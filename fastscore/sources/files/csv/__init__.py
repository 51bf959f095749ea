"""CSV and TSV files as people save them, streamed: bytes to text, text to cells, cells to typed columns."""
