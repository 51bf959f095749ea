"""The long-run covariance of a serially dependent series."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from fastscore.stats.inputs import Floats, as_columns, check_choice, present_rows, refuse, whole_number

KERNELS = ("bartlett", "rectangular", "quadratic_spectral")
_MOST_LAGS_WITHOUT_FFT = 32


def long_run_covariance(
    rows: ArrayLike, *, kernel: str = "bartlett", lags: int = 0, centred: bool = True
) -> Floats:
    """S = G_0 + sum_j w_j (G_j + G_j'), with G_j = sum_t g_t g_(t-j)' / n: a matrix, also for one series.

    The variance of the mean row is S / n. For the quadratic spectral kernel, which weights every lag, `lags`
    is the bandwidth. A row with a gap adds nothing to any G_j, nor to n.

    Args:
        rows: the series g in time order, or a matrix with a column for each series.
        kernel: the weights w. "bartlett" gives the estimate of Newey and West (1987).
        lags: the last lag that has a weight.
        centred: whether to subtract the mean row first.

    Examples:
        >>> import fastscore as fs
        >>> fs.stats.long_run_covariance([1, 2, 3, 4], lags=1).round(4)
        array([[1.5625]])
    """
    check_choice("kernel", kernel, KERNELS)
    lags = whole_number("lags", lags, at_least=0)
    matrix = as_columns("rows", rows)
    refuse("rows", matrix, np.isinf(matrix), "be finite")
    present = present_rows(matrix)
    if centred:
        matrix = matrix - matrix[present].mean(axis=0)
    matrix = np.where(present[:, None], matrix, 0.0)

    weights = _lag_weights(kernel, lags, len(matrix))
    if len(weights) <= _MOST_LAGS_WITHOUT_FFT:
        total = _products(matrix, matrix)
        for lag, weight in enumerate(weights, start=1):
            total += 2 * weight * _products(matrix[lag:], matrix[:-lag])
    else:
        size = fft.next_fast_len(len(matrix) + len(weights), real=True)
        response = fft.rfft(np.append(1.0, 2 * weights), size)
        earlier = fft.irfft(fft.rfft(matrix, size, axis=0) * response[:, None], size, axis=0)
        total = _products(matrix, earlier[: len(matrix)])
    return (total + total.T) / (2 * np.count_nonzero(present))


def _products(later: Floats, earlier: Floats) -> Floats:
    # Not BLAS, whose threads cost more than so few columns and would change the last bits.
    return np.einsum("ti,tj->ij", later, earlier)


def _lag_weights(kernel: str, lags: int, length: int) -> Floats:
    """The weights of lags 1, 2, ... in a series of `length` time steps."""
    if kernel == "quadratic_spectral" and lags:
        x = 6 * np.pi * np.arange(1, length) / (5 * lags)
        return 3 * (np.sin(x) / x - np.cos(x)) / x**2
    used = np.arange(1.0, min(lags, length - 1) + 1)
    return 1 - used / (lags + 1) if kernel == "bartlett" else np.ones_like(used)
