import pytest

from fastscore.sources.files.csv import text


@pytest.fixture
def small_reads(monkeypatch):
    """Makes a file of a few lines span many blocks."""
    monkeypatch.setattr(text, "READ_BYTES", 64)
