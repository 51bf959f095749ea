"""The order in which models leave a confidence set, and the p-value of each step."""

from collections.abc import Callable

import numpy as np

from fastscore.compilation import float64, kernel, reads, writes
from fastscore.stats.inputs import Floats

Rescale = Callable[[float], float]
_LEAST_SPREAD = 1e-150  # above zero, so that a constant difference is simply decisive


def eliminate(
    means: Floats, errors: Floats, statistic: str, rescale: Rescale = float
) -> tuple[list[int], Floats]:
    """The models from worst to best, and each one's p-value, given the resamples' errors in their means."""
    order, step_pvalues = ELIMINATIONS[statistic](means, np.ascontiguousarray(errors.T), rescale)
    pvalues = np.empty(len(means))
    pvalues[order] = np.maximum.accumulate([*step_pvalues, 1.0])
    return order, pvalues


def _by_range(means: Floats, errors: Floats, rescale: Rescale) -> tuple[list[int], list[float]]:
    squares = np.zeros((len(means), len(means)))
    _add_squared_differences(errors, squares)
    spreads = np.maximum(np.sqrt((squares + squares.T) / errors.shape[1]), _LEAST_SPREAD)
    excess = (means[:, None] - means) / spreads
    np.fill_diagonal(excess, -np.inf)
    order, observed = [], []
    for _ in range(len(means) - 1):
        worst = int(excess.argmax()) // len(means)
        observed.append(rescale(excess[worst].max()))
        order.append(worst)
        excess[worst] = excess[:, worst] = -np.inf
    order += {*range(len(means))} - {*order}

    # The order does not depend on any one resample. So going from the best model back to the worst, each
    # step only adds one model's pairs to the resamples' maxima: quadratic in the models, not cubic.
    largest, pvalues, ordered = np.zeros(errors.shape[1]), [], errors[order]
    for step in reversed(range(len(observed))):
        _raise_maxima(ordered[step:], 1 / spreads[order[step], order[step:]], largest)
        pvalues.append(int(np.count_nonzero(largest > observed[step])) / len(largest))
    return order, pvalues[::-1]


@kernel(reads(float64, 2), writes(float64, 2))
def _add_squared_differences(errors: Floats, squares: Floats) -> None:
    """For each row and each earlier one. Four sums run side by side, so that none waits for the last."""
    length = errors.shape[1]
    for row in range(len(errors)):
        for other in range(row):
            a, b = errors[row], errors[other]
            first = second = third = fourth = 0.0
            for n in range(0, length - 3, 4):
                first += (a[n] - b[n]) ** 2
                second += (a[n + 1] - b[n + 1]) ** 2
                third += (a[n + 2] - b[n + 2]) ** 2
                fourth += (a[n + 3] - b[n + 3]) ** 2
            for n in range(length - length % 4, length):
                first += (a[n] - b[n]) ** 2
            squares[row, other] += (first + second) + (third + fourth)


@kernel(reads(float64, 2), reads(float64), writes(float64))
def _raise_maxima(errors: Floats, precisions: Floats, largest: Floats) -> None:
    """To each resample's greatest standardized distance of another row from the first."""
    for other in range(1, len(errors)):
        for n in range(len(largest)):
            largest[n] = max(largest[n], abs(errors[other, n] - errors[0, n]) * precisions[other])


def _by_max(means: Floats, errors: Floats, rescale: Rescale) -> tuple[list[int], list[float]]:
    survivors, order, pvalues = list(range(len(means))), [], []
    while len(survivors) > 1:
        relative = errors[survivors] - errors[survivors].mean(axis=0)
        spreads = _spread(relative)
        excess = (means[survivors] - means[survivors].mean()) / spreads
        pvalues.append(float(np.mean((relative / spreads[:, None]).max(axis=0) > rescale(excess.max()))))
        order.append(survivors.pop(excess.argmax()))
    return order + survivors, pvalues


ELIMINATIONS = {"range": _by_range, "max": _by_max}


def _spread(errors: Floats) -> Floats:
    """The root mean square of each row."""
    return np.maximum(np.sqrt(np.einsum("ij,ij->i", errors, errors) / errors.shape[1]), _LEAST_SPREAD)
