import pyarrow as pa
import pytest

import fastscore as fs
from fastscore.summaries import totals
from tests.forecast_tables import NORMAL, forecasts


def test_too_many_groups_are_refused_long_before_the_input_ends(monkeypatch):
    monkeypatch.setattr(totals, "MOST_GROUPS", 5000)
    table = forecasts(100_000)
    assert len(fs.evaluate(table.slice(0, 5000).to_reader(1000), NORMAL, "y", by="id").table) == 5000
    table = pa.concat_tables([table.set_column(0, "id", pa.array(range(i, 10**6, 10))) for i in range(10)])
    batches = iter(table.to_batches(10_000))
    with pytest.raises(ValueError, match="more than 5,000 groups of id"):
        fs.evaluate(pa.RecordBatchReader.from_batches(table.schema, batches), NORMAL, "y", by="id", threads=1)
    assert len(list(batches)) > 50
