"""The sizes of the backtests of risk, on ideal GARCH forecasts. Run as a module, it prints their table."""

import numpy as np
from scipy.special import ndtr

import fastscore as fs

TESTS = ("du_escanciano", "du_escanciano, conditional", "dynamic_quantile")


def garch(rng, runs, days):
    """The shocks and the true standard deviations."""
    shocks, variances = rng.normal(size=(runs, days)), np.ones((runs, days))
    for day in range(1, days):
        variances[:, day] = 0.02 + (0.08 * shocks[:, day - 1] ** 2 + 0.9) * variances[:, day - 1]
    return shocks, np.sqrt(variances)


def rejections(days, alpha, runs, draws, ideal=True):
    """The percentage of runs in which each of TESTS rejects at 5%. A forecast not `ideal` is static."""
    pvalues = []
    for seed, (shocks, std) in enumerate(zip(*garch(np.random.default_rng(days), runs, days), strict=True)):
        pit, options = ndtr(shocks if ideal else shocks * std), {"alpha": alpha, "draws": draws, "seed": seed}
        shortfall = fs.stats.du_escanciano(pit, **options)
        dynamic = fs.stats.dynamic_quantile(pit, x=std if ideal else None, **options)
        pvalues.append([shortfall.pvalue, shortfall.conditional.pvalue, dynamic.pvalue])
    return 100 * np.mean(np.array(pvalues) <= 0.05, axis=0)


if __name__ == "__main__":
    for days in (250, 2500):
        for alpha in (0.01, 0.025, 0.05):
            rates = *rejections(days, alpha, 2000, 99), *rejections(days, alpha, 200, 99, ideal=False)
            print(f"| {days:,} | {alpha} |", " | ".join(f"{rate:.1f}" for rate in rates), "|")
