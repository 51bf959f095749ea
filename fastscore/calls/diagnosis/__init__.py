"""Test calibration on a table: reduce its rows to sums for each group and time, then test those."""

from fastscore.calls.diagnosis.diagnosing import diagnose
from fastscore.calls.diagnosis.result import Diagnosis

__all__ = ["Diagnosis", "diagnose"]
