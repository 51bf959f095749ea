import pytest

from fastscore.sources.disk import sorting
from fastscore.tables import truth


@pytest.fixture(params=["in memory", "on disk"])
def place(request, monkeypatch):
    """Runs a test twice, the second time as if its tables were too large for memory."""
    if request.param == "on disk":
        monkeypatch.setattr(sorting, "IN_MEMORY_ROWS", 0)
        monkeypatch.setattr(truth, "IN_MEMORY_ROWS", 0)
        monkeypatch.setattr(sorting, "BATCH_ROWS", 100)
    return request.param
