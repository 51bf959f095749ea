import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.engines.clusters import client, cluster_client, connect, on_engine, spark  # noqa: F401
from tests.object_store import bucket, store  # noqa: F401

# No client may look for credentials anywhere but in the URI that a test gives it.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets, whose licences keep them out of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets (../shared/data) are absent")
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share kernels, so one worker takes them all. The manual's pages fill the gaps."""
    for item in items:
        if not item.get_closest_marker("xdist_group") and item.path.name != "test_docs.py":
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))
