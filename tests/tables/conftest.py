import pytest

from fastscore.tables import regroup, truth


@pytest.fixture(params=["in memory", "on disk"])
def place(request, monkeypatch):
    """Runs a test twice, the second time as if its tables were too large for memory."""
    if request.param == "on disk":
        monkeypatch.setattr(regroup, "IN_MEMORY_ROWS", 0)
        monkeypatch.setattr(truth, "IN_MEMORY_ROWS", 0)
        monkeypatch.setattr(regroup, "BATCH_ROWS", 100)
    return request.param
