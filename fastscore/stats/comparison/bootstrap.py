"""Block bootstraps of the column means of a series."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import float64, int64, kernel, reads, writes
from fastscore.stats.cosines import spectrum
from fastscore.stats.inputs import Floats

BOOTSTRAPS = ("stationary", "circular")
_BLOCKS_AT_ONCE, _MOST_KEPT = 1 << 18, 1 << 20
_COLUMNS_AT_ONCE = 48

# A short series cannot rule out some persistence, nor tell much from very much.
_SLOPES = np.linspace(0.25, 0.9, 14)

Integers = NDArray[np.int64]


def resampled_errors(
    matrices: Sequence[Floats], *, bootstrap: str, block: int, reps: int, seed: int
) -> Iterator[Floats]:
    """For each matrix, each resample's column means less the sample's. Whole rows are resampled, gaps too.

    The matrices have one length and get the same resamples, which cost more to draw than to apply.
    """
    times = len(matrices[0])
    draws = partial(_draws, times, bootstrap, block, reps, seed)
    kept = (
        list(draws()) if len(matrices) > 1 and reps * _blocks(times, bootstrap, block) <= _MOST_KEPT else []
    )
    at_once = max(1, _COLUMNS_AT_ONCE // max(matrix.shape[1] for matrix in matrices))
    for start in range(0, len(matrices), at_once):
        some = matrices[start : start + at_once]
        resampler = BlockMeans(*some)
        errors = np.concatenate([resampler.errors(*blocks) for blocks in kept or draws()])
        yield from np.hsplit(errors, np.cumsum([matrix.shape[1] for matrix in some[:-1]], dtype=int))


def _blocks(times: int, bootstrap: str, block: int) -> int:
    blocks = math.ceil(times / block)
    # A stationary bootstrap's blocks fall short about once in 1e12 resamples.
    return blocks + (math.ceil(7 * math.sqrt(blocks)) + 7 if bootstrap == "stationary" else 0)


def _draws(
    times: int, bootstrap: str, block: int, reps: int, seed: int
) -> Iterator[tuple[Integers, Integers]]:
    """The starts and lengths of the blocks, for some resamples at a time."""
    rng, blocks = np.random.default_rng(seed), _blocks(times, bootstrap, block)
    at_once = max(1, _BLOCKS_AT_ONCE // blocks)
    for done in range(0, reps, at_once):
        shape = (min(at_once, reps - done), blocks)
        starts = rng.integers(times, size=shape)
        yield starts, rng.geometric(1 / block, shape) if bootstrap == "stationary" else np.full(shape, block)


def variance_quality(
    times: int, *, bootstrap: str, block: int, horizon: int, persistence: float = 0.0
) -> tuple[float, float]:
    """The bootstrap variance of a mean, as a chi-square: its expected share of the true one, and its df.

    That variance is a weighted sum of the periodogram without frequency 0. Both figures follow from the
    weights and the spectrum of sums of `horizon` shocks of that `persistence` (Satterthwaite 1946).
    """
    lag = np.arange(times)
    if bootstrap == "stationary":
        same_block = (1 - lag / times) * (1 - 1 / block) ** lag
    else:
        same_block = np.maximum(1 - lag / block, 0.0)
    window: Floats = 2 * np.fft.fft(same_block).real - 1
    frequencies = np.minimum(lag, times - lag) / times
    terms = (window * spectrum(frequencies, horizon, persistence))[1:]
    return terms.sum() / times, terms.sum() ** 2 / (terms @ terms)


def shared_persistence(losses: Floats, horizon: int) -> float:
    """The slope of the AR(1) whose sums over `horizon` steps are as autocorrelated as the differences."""
    relative = losses - losses.mean(axis=1, keepdims=True)
    present = ~np.isnan(relative[:, 0])
    centred = np.where(present[:, None], relative - relative[present].mean(axis=0), 0.0)
    squares = np.einsum("tm,tm->m", centred, centred)
    seen = np.mean(np.einsum("tm,tm->m", centred[1:], centred[:-1]) / np.where(squares > 0, squares, 1.0))
    unbiased = seen + (1 + 4 * seen) / present.sum()
    lags = np.arange(1, horizon)
    variances = horizon + 2 * (_SLOPES[:, None] ** lags) @ (horizon - lags)
    return float(np.interp(unbiased, 1 - (1 - _SLOPES**horizon) / variances, _SLOPES))


class BlockMeans:
    """Running sums of centred series, from which any block's sum is one subtraction."""

    def __init__(self, *matrices: Floats) -> None:
        shares = []
        for series in matrices:
            present = ~np.asarray(np.isnan(series).any(axis=1))
            shares.append(
                np.where(present[:, None], series - series[present].mean(axis=0), 0.0) / present.sum()
            )
        self._running = np.cumsum(np.pad(np.hstack(shares), [(1, 0), (0, 0)]), axis=0).copy(order="C")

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
