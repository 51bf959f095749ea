"""A whole evaluation as one web page. Importing this needs no extra; making a page needs `plot`."""

from fastscore.reports.reporting import Report, report

__all__ = ["Report", "report"]
