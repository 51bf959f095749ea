"""Test calibration on a table: reduce its rows to sums for each group and time, then test those."""

from fastscore.front.diagnosis.call import diagnose
from fastscore.front.diagnosis.result import Diagnosis

__all__ = ["Diagnosis", "diagnose"]
