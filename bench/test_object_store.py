"""Requests to an S3 server on loopback, beside those of `pyarrow.dataset` for the same columns and filter."""

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from tests.object_store import new_bucket, running_store

NORMAL = fs.Normal(loc="mu", scale="sd")
# The files, the rows of each and of its row groups, and the day that is wanted.
LAYOUTS = {
    "one file of 16 MB": (1, 5e5, 5e5, None),
    "one file of 40 row groups": (1, 2e6, 5e4, None),
    "30 partitions": (30, 1e4, 1e4, None),
    "one partition of 30": (30, 1e4, 1e4, 7),
}


@pytest.fixture(scope="module")
def bucket():
    with pytest.MonkeyPatch.context() as patch, running_store() as endpoint:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield new_bucket(endpoint)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_requests(limit, size, bucket, layout):
    (files, rows, group, day), folder, filesystem = (
        LAYOUTS[layout],
        layout.replace(" ", "-"),
        bucket.filesystem,
    )
    random = np.random.default_rng(0)
    for number in range(files):
        table = pa.table({name: random.uniform(1, 2, size(rows)) for name in ("mu", "sd", "other", "y")})
        pq.write_table(
            table, f"{bucket.name}/{folder}/day={number}/a.parquet", size(group), filesystem=filesystem
        )

    def dataset():
        return ds.dataset(f"{bucket.name}/{folder}", filesystem=filesystem, partitioning="hive")

    def summarize(data, where=None):
        summaries.append(fs.evaluate(data, NORMAL, "y", where=where).table)

    read, summaries, where = [], [], day and f"day={day}"
    theirs = bucket.requests_of(
        lambda: read.append(dataset().to_table(["mu", "sd", "y"], day and ds.field("day") == day))
    )
    summarize(read[0])
    for name, opened in {"a URI": lambda: bucket.uri(folder), "a Dataset": dataset}.items():
        ours = bucket.requests_of(lambda opened=opened: summarize(opened(), where))
        assert summaries[-1]["n"] == summaries[0]["n"]
        np.testing.assert_allclose(summaries[-1]["crps"], summaries[0]["crps"], rtol=1e-12)
        limit(f"Requests for {layout}, through {name}", ours, 2 * theirs, "requests")
