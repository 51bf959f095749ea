"""Ensembles of every size and layout, each beside the time that it takes just to read them."""

import itertools
from functools import partial

import numpy as np
import pytest
import scoringrules as sr

import fastscore as fs


def close_for(dtype):
    return lambda ours, theirs: np.testing.assert_allclose(
        ours, theirs, rtol=1e-9 if dtype == "float64" else 1e-4
    )


@pytest.mark.parametrize(
    ("count", "dtype", "floor"),
    [(11, "float64", 4), (51, "float64", 5), (51, "float32", 7), (200, "float32", 4), (1000, "float64", 3)],
)
def test_ensemble_crps(race, limit, best_time, size, fastest, count, dtype, floor):
    rng, rows = np.random.default_rng(1), size(1e7 / count)
    members, y = rng.standard_normal((rows, count), dtype), rng.standard_normal(rows, dtype)
    estimators = {
        f"scoringrules {name}, {backend}": partial(
            sr.crps_ensemble, y, members, estimator=name, backend=backend
        )
        for name, backend in itertools.product(["qd", "int"], ["numpy", "numba"])
    }
    peer_name, peer = fastest(estimators)
    limit(f"Reading {count:,} members, {dtype}", best_time(members.max) / rows * 1e9, None, "ns/row")
    race(
        f"Ensemble CRPS, {count:,} members, {dtype}",
        ours=lambda: fs.crps(y, fs.Ensemble(members=members), threads=1),
        peer=peer,
        peer_name=peer_name,
        floor=floor,
        rows=rows,
        agree=close_for(dtype),
    )


@pytest.fixture(scope="module")
def fields(size):
    """Members as (time, member, latitude, longitude), and outcomes."""
    rng, shape = np.random.default_rng(5), (8, 50, size(121_000) // 1000 + 1, 240)
    return rng.standard_normal(shape, "float32"), rng.standard_normal((8, *shape[2:]), "float32")


def test_members_on_a_middle_axis(race, fields):
    members, y = fields
    last = np.moveaxis(members, 1, -1).copy()
    race(
        "Ensemble CRPS, (time, member, lat, lon)",
        ours=lambda: fs.crps(y, fs.Ensemble(members=members, axis=1), threads=1),
        peer=lambda: fs.crps(y, fs.Ensemble(members=last), threads=1),
        peer_name="members last",
        floor=0.77,
        rows=y.size,
        agree=np.testing.assert_array_equal,
    )


@pytest.mark.parametrize("job", ["mean", "event_probability"])
def test_simple_reductions_on_a_middle_axis(race, limit, best_time, fields, job):
    members, y = fields
    forecast = fs.Ensemble(members=members, axis=1)
    ours, peer = {
        "mean": (lambda: forecast.mean(threads=1), lambda: members.mean(axis=1)),
        "event_probability": (
            lambda: fs.event_probability(forecast, above=0.5, threads=1),
            lambda: (members > 0.5).mean(axis=1),
        ),
    }[job]
    limit(f"Reading the members for {job}", best_time(members.max) / y.size * 1e9, None, "ns/row")
    race(
        f"Ensemble {job}, (time, member, lat, lon)",
        ours=ours,
        peer=peer,
        peer_name="NumPy",
        floor=1,
        rows=y.size,
        agree=partial(np.testing.assert_allclose, atol=1e-6),  # NumPy sums in float32
    )


def test_a_shared_ensemble_costs_its_logarithm(limit, size, best_time):
    rng, rows = np.random.default_rng(2), size(1e6)
    y, scale = rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    for count in (2_000, 200_000):
        forecast = fs.Ensemble(members=rng.normal(size=count), scale=scale)
        seconds = best_time(lambda f=forecast: fs.crps(y, f, threads=1))
        limit(f"Shared ensemble CRPS, {count:,} members", seconds / rows * 1e9, None, "ns/row")
