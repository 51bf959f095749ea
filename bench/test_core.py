"""Normal and t forecasts, on arrays."""

from types import SimpleNamespace

import numpy as np
import pytest
import scoringrules as sr
from scipy import special

import fastscore as fs

CALL_ROWS = 10_000


@pytest.fixture(scope="module")
def data(size):
    rng, rows = np.random.default_rng(1), size(1e7)
    loc, scale = rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    z = rng.normal(size=rows)
    return SimpleNamespace(
        rows=rows, z=z, y=loc + scale * z, loc=loc, scale=scale, df=rng.uniform(2.5, 30, rows)
    )


@pytest.mark.parametrize(("threads", "floor"), [(1, 7), (2, 11)])
def test_normal_crps(race, data, threads, floor):
    race(
        "Normal CRPS" + ", two threads" * (threads == 2),
        ours=lambda: fs.crps(data.y, fs.Normal(loc=data.loc, scale=data.scale), threads=threads),
        peer=lambda: sr.crps_normal(data.y, data.loc, data.scale),
        peer_name="scoringrules",
        floor=floor,
        rows=data.rows,
    )


def test_normal_crps_in_small_calls(race, data):
    rows = min(data.rows, 200 * CALL_ROWS)
    calls = [
        [a[i : i + CALL_ROWS] for a in (data.y, data.loc, data.scale)] for i in range(0, rows, CALL_ROWS)
    ]

    def last_of(score):
        for call in calls:
            result = score(*call)
        return result

    race(
        "Normal CRPS, calls of 10,000 rows",
        ours=lambda: last_of(lambda y, loc, scale: fs.crps(y, fs.Normal(loc=loc, scale=scale), threads=1)),
        peer=lambda: last_of(sr.crps_normal),
        peer_name="scoringrules",
        floor=5,
        rows=rows,
    )


def test_normal_log_score(race, data):
    race(
        "Normal log score",
        ours=lambda: fs.log_score(data.y, fs.Normal(loc=data.loc, scale=data.scale), threads=1),
        peer=lambda: sr.logs_normal(data.y, data.loc, data.scale),
        peer_name="scoringrules",
        floor=4,
        rows=data.rows,
    )


def test_normal_pit(race, data):
    race(
        "Normal PIT",
        ours=lambda: fs.pit(data.y, fs.Normal(loc=data.loc, scale=data.scale), threads=1),
        peer=lambda: special.ndtr((data.y - data.loc) / data.scale),
        peer_name="SciPy ndtr",
        floor=6,
        rows=data.rows,
    )


@pytest.mark.parametrize(
    ("job", "ours", "peer", "peer_name", "shared_df", "floor"),
    [
        ("t CRPS, df per row", fs.crps, sr.crps_t, "scoringrules", None, 15),
        ("t CRPS, one df", fs.crps, sr.crps_t, "scoringrules", 5.3, 40),
        ("t log score, df per row", fs.log_score, sr.logs_t, "scoringrules", None, 6),
        (
            "t PIT, df per row",
            fs.pit,
            lambda y, df, m, s: special.stdtr(df, (y - m) / s),
            "SciPy stdtr",
            None,
            8,
        ),
    ],
    ids=["crps", "crps-one-df", "log_score", "pit"],
)
def test_t(race, data, job, ours, peer, peer_name, shared_df, floor):
    df = shared_df or data.df
    race(
        job,
        ours=lambda: ours(data.y, fs.StudentT(df=df, loc=data.loc, scale=data.scale), threads=1),
        peer=lambda: peer(data.y, df, data.loc, data.scale),
        peer_name=peer_name,
        floor=floor,
        rows=data.rows,
    )
