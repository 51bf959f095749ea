"""Real tables, straight from their files."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.cli import main
from tests.engines.clusters import on_dask, on_spark, to_dask, to_spark

KEY = ["location", "target_end_date", "horizon"]
BY = ["model", "target_type"]
COVID = pytest.mark.parametrize(
    ("name", "forecast", "score"),
    [
        ("eurocovid_quantiles", fs.Quantiles(values="predicted", levels="quantile_level"), "wis"),
        ("eurocovid_samples", fs.Ensemble(members="predicted", member_id="sample_id"), "crps"),
    ],
    ids=["quantiles", "samples"],
)


@pytest.fixture
def expected(shared_data):
    return json.loads((shared_data / "expected.json").read_text())


@pytest.fixture
def command(capsys):
    def run(path, forecast, *options):
        main(["evaluate", str(path), "--forecast", forecast, "--format", "json", *map(str, options)])
        return json.loads(capsys.readouterr().out)

    return run


def check_covid(rows, expected, score):
    assert [sum(row[count] for row in rows) for count in ("n", "n_missing")] == [887, 144]
    for row in rows:
        if row["model"] is not None:
            reference = expected[f"{row['model']}.{row['target_type']}.{score}"]
            assert (row["n"], row[score]) == (reference["n"], pytest.approx(reference["value"], rel=1e-12))


def shuffled(path):
    table = pq.read_table(path)
    return table.take(np.random.default_rng(0).permutation(len(table)))


@COVID
@pytest.mark.parametrize("date", ["target_end_date", "forecast_date"])
def test_covid_hub(place, command, shared_data, expected, name, forecast, score, date):
    options = ["--observed", "observed", "--key", f"location,{date},horizon", "--by", ",".join(BY)]
    check_covid(command(shared_data / f"{name}.parquet", repr(forecast), *options), expected[name], score)


@COVID
def test_covid_hub_without_the_horizon(shared_data, name, forecast, score):
    with pytest.raises(ValueError, match=r"two rows with the key .* differ in .*'horizon'"):
        fs.evaluate(shared_data / f"{name}.parquet", forecast, "observed", key=KEY[:-1], by=BY)


@COVID
@on_dask
def test_covid_hub_on_dask(client, shared_data, expected, name, forecast, score):
    frame = to_dask(shuffled(shared_data / f"{name}.parquet"), 8)
    summary = fs.evaluate(frame, forecast, "observed", key=KEY, by=BY)
    check_covid(summary.table.to_pylist(), expected[name], score)


@COVID
@on_spark
def test_covid_hub_on_spark(shared_data, spark, expected, name, forecast, score):
    frame = to_spark(spark, shuffled(shared_data / f"{name}.parquet"), 8)
    summary = fs.evaluate(frame, forecast, "observed", key=KEY, by=BY)
    check_covid(summary.table.to_pylist(), expected[name], score)


@pytest.mark.parametrize("model", ["Logistic", "EMOS", "ENS", "EPC"])
def test_niamey(command, shared_data, expected, model):
    options = ["--observed", "obs", "--scores", "brier"]
    (row,) = command(shared_data / "precip_Niamey_2016.csv", f"Bernoulli(p={model})", *options)
    assert (row["n"], row["brier"]) == (
        92,
        pytest.approx(expected["niamey"][f"{model}.brier"]["value"], rel=1e-12),
    )


def test_bank_of_england(place, command, shared_data, expected, tmp_path):
    table = pq.read_table(shared_data / "boe_fan_parameters.parquet")
    for name, sign in (("left", 1), ("right", -1)):
        scale = table["uncertainty"].to_numpy() / np.sqrt(1 + sign * table["skew"].to_numpy())
        table = table.append_column(name, [scale])
    pq.write_table(table, tmp_path / "fans.parquet")
    forecast = "TwoPieceNormal(loc=mode, scale_left=left, scale_right=right)"
    options = ["--observed", "cpi", "--truth", shared_data / "boe_cpi_outturns.parquet", "--on", "time"]
    (row,) = command(tmp_path / "fans.parquet", forecast, *options)
    assert (row["n"], row["n_missing"]) == (421, 91)
    for score in ("crps", "log_score"):
        assert row[score] == pytest.approx(expected["boe"][score]["value"], rel=1e-12)
