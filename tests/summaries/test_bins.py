"""The histogram takes whole vectors of points or ranks by quicker ways than other rows."""

import numpy as np
import pytest

from fastscore.summaries.pit_histogram import spread_over_bins

BINS, ROWS = 51, 203


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kinds", ["ppp", "rrr", "www", "prw", "ppr", "wrp"])
def test_points_ranks_and_wide_intervals_fill_the_bins_that_they_overlap(kinds, weighted):
    rng = np.random.default_rng(0)
    ranks, points = rng.integers(BINS, size=ROWS), np.append(rng.random(ROWS - 2), [0, 1])
    ends = {
        "p": [points] * 2,
        "r": [ranks / BINS, (ranks + 1) / BINS],
        "w": np.sort(rng.random((2, ROWS)), 0),
    }
    lower, upper = np.concatenate([ends[kind] for kind in kinds], axis=1)
    codes, weights = rng.integers(3, size=len(lower), dtype=np.int32), rng.random(len(lower) * weighted)
    histogram = np.zeros((3, BINS))

    assert spread_over_bins(lower, upper, weights, codes, histogram, histogram.copy()) == (kinds != "ppp")

    expected, edges = np.zeros((3, BINS)), np.arange(1, BINS) / BINS
    for row, (low, high) in enumerate(zip(lower, upper, strict=True)):
        below = np.clip((edges - low) / (high - low), 0, 1) if low < high else low < edges
        expected[codes[row]] += np.diff([0, *below, 1]) * (weights[row] if weighted else 1)
    np.testing.assert_allclose(histogram, expected, rtol=1e-12, atol=1e-12)
