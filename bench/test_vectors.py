"""The energy and variogram scores of 50 members. Each side gets the members in its own layout."""

from functools import partial

import numpy as np
import pytest
import scoringrules as sr

import fastscore as fs


@pytest.mark.parametrize(
    ("name", "ours", "peer", "components", "rows", "floor"),
    [
        ("Energy", fs.energy_score, sr.es_ensemble, 2, 5_000, 10),
        ("Energy", fs.energy_score, sr.es_ensemble, 24, 1_000, 8),
        ("Energy", fs.energy_score, sr.es_ensemble, 10_000, 4, 8),
        ("Variogram", fs.variogram_score, sr.vs_ensemble, 24, 1_000, 2),
    ],
    ids=["energy-2", "energy-24", "energy-10000", "variogram-24"],
)
def test_vector_scores(race, smoke, fastest, name, ours, peer, components, rows, floor):
    rng = np.random.default_rng(1)
    rows, components = (2, min(components, 100)) if smoke else (rows, components)
    y, members = rng.normal(size=(rows, components)), rng.normal(size=(rows, components, 50))
    by_member = np.ascontiguousarray(members.transpose(0, 2, 1))
    backends = ["numpy"] if smoke else ["numpy", "numba"]
    peer_name, quickest = fastest(
        {f"scoringrules, {b}": partial(peer, y, by_member, backend=b) for b in backends}
    )
    race(
        f"{name} score, {components:,} components",
        ours=lambda: ours(y, fs.Ensemble(members=members), threads=1),
        peer=quickest,
        peer_name=peer_name,
        floor=floor,
        rows=rows,
    )
