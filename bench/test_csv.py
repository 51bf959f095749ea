"""From a CSV file to a summary, beside Arrow just reading the file, and as the columns grow in number."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import fastscore as fs

BY = ["model", "horizon"]
NORMAL = fs.Normal(loc="mu", scale="sd")
UNQUOTED = pyarrow.csv.WriteOptions(quoting_style="none")


@pytest.fixture(scope="module")
def path(tmp_path_factory, size):
    """40 groups. The horizons are integers, which only the last row can confirm."""
    random, rows = np.random.default_rng(2), size(1e6)
    mu, sd = random.normal(size=rows), random.uniform(0.5, 2, rows)
    columns = {
        "model": np.array(["arima", "ets", "naive", "theta"])[random.integers(4, size=rows)],
        "horizon": random.integers(10, size=rows),
        "mu": mu,
        "sd": sd,
        "y": mu + sd * random.normal(size=rows),
    }
    path = tmp_path_factory.mktemp("csv") / "forecasts.csv"
    pyarrow.csv.write_csv(pa.table(columns), path, UNQUOTED)
    return path


@pytest.fixture
def one_thread():
    before = pa.cpu_count()
    pa.set_cpu_count(1)
    yield
    pa.set_cpu_count(before)


def summarize(data):
    return fs.evaluate(data, NORMAL, observed="y", by=BY).table


def same_summary(ours, table):
    theirs = summarize(table)
    assert ours.select([*BY, "n"]).equals(theirs.select([*BY, "n"]))
    np.testing.assert_allclose(ours["crps"], theirs["crps"], rtol=1e-12)


def test_summary(race, size, path, one_thread):
    race(
        "CSV to summary, Normal",
        ours=lambda: summarize(path),
        peer=lambda: pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False)),
        peer_name="pyarrow.csv.read_csv alone",
        floor=1 / 1.5,
        rows=size(1e6),
        agree=same_summary,
    )


def test_time_is_linear_in_the_columns(tmp_path, limit, best_time, smoke):
    def time_a_member(members):
        names = [f"m{member}" for member in range(members)]
        values = np.random.default_rng(0).normal(size=(members + 1, 10 if smoke else 500))
        pyarrow.csv.write_csv(pa.table(list(values), names=[*names, "y"]), tmp_path / "wide.csv")
        forecast = fs.Ensemble(members=names)
        return best_time(lambda: fs.evaluate(tmp_path / "wide.csv", forecast, observed="y")) / members

    limit(
        "CSV: time a column at 4,000 members, over that at 400",
        time_a_member(4000) / time_a_member(400),
        2,
        "times",
    )
