"""Block bootstraps of the column means of a series."""

import math

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import float64, int64, kernel, reads, writes
from fastscore.stats.inputs import Floats

BOOTSTRAPS = ("stationary", "circular")
_BLOCKS_AT_ONCE = 1 << 18

Integers = NDArray[np.int64]


def resampled_errors(series: Floats, *, bootstrap: str, block: int, reps: int, seed: int) -> Floats:
    """Each resample's column means, less the sample's. Whole rows are resampled, gaps among them."""
    rng = np.random.default_rng(seed)
    times = len(series)
    blocks = math.ceil(times / block)
    if bootstrap == "stationary":
        blocks += math.ceil(7 * math.sqrt(blocks)) + 7  # too few about once in 1e12 resamples
    resampler = BlockMeans(series)
    at_once = max(1, _BLOCKS_AT_ONCE // blocks)
    errors = []
    for done in range(0, reps, at_once):
        shape = (min(at_once, reps - done), blocks)
        starts = rng.integers(times, size=shape)
        lengths = rng.geometric(1 / block, shape) if bootstrap == "stationary" else np.full(shape, block)
        errors.append(resampler.errors(starts, lengths))
    return np.concatenate(errors)


def variance_quality(times: int, *, bootstrap: str, block: int, horizon: int) -> tuple[float, float]:
    """The bootstrap variance of a mean, as a chi-square: its expected share of the true one, and its df.

    That variance is a weighted sum of the periodogram without frequency 0. Both figures follow from the
    weights and the spectrum of overlapping sums of `horizon` independent terms (Satterthwaite 1946).
    """
    lag = np.arange(times)
    if bootstrap == "stationary":
        same_block = (1 - lag / times) * (1 - 1 / block) ** lag
    else:
        same_block = np.maximum(1 - lag / block, 0.0)
    window = 2 * np.fft.fft(same_block).real - 1
    spectrum = np.abs(np.fft.fft(np.full(horizon, 1 / horizon), times)) ** 2
    terms = (window * spectrum)[1:]
    return terms.sum() / times, terms.sum() ** 2 / (terms @ terms)


class BlockMeans:
    """Running sums of a centred series, from which any block's sum is one subtraction."""

    def __init__(self, series: Floats) -> None:
        present = ~np.asarray(np.isnan(series).any(axis=1))
        shares = np.where(present[:, None], series - series[present].mean(axis=0), 0.0) / present.sum()
        self._running = np.zeros((len(series) + 1, series.shape[1]))
        np.cumsum(shares, axis=0, out=self._running[1:])

    def errors(self, starts: Integers, lengths: Integers) -> Floats:
        """One resample per row: its blocks, joined and cut to the length of the series."""
        errors = np.zeros((len(starts), self._running.shape[1]))
        _add_blocks(self._running, starts, lengths, errors)
        return errors


@kernel(reads(float64, 2), reads(int64, 2), reads(int64, 2), writes(float64, 2))
def _add_blocks(running: Floats, starts: Integers, lengths: Integers, totals: Floats) -> None:
    times = len(running) - 1
    for resample in range(len(starts)):
        remaining = times
        for block in range(starts.shape[1]):
            length = min(lengths[resample, block], remaining)
            start = starts[resample, block]
            # The centred series sums to zero, so a block that wraps around needs no extra term.
            stop = start + length if start + length <= times else start + length - times
            for column in range(running.shape[1]):
                totals[resample, column] += running[stop, column] - running[start, column]
            remaining -= length
            if remaining == 0:
                break
