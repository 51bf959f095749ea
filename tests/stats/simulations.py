"""Seeded rejection rates at 5%. `python -m tests.stats.simulations` prints the tables in the docs."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr, ndtri

from fastscore import stats
from fastscore.stats.calibration.batteries import panel_tests
from fastscore.stats.calibration.panels import COMPONENTS, smooth_components

TIMES, PANEL_TIMES, SERIES = 250, 100, 50


def errors(rng, horizon, shape=(TIMES,), persistence=0.0):
    """Standard normal forecast errors that are sums of `horizon` shocks, which may follow an AR(1)."""
    warm_up = 50
    shocks = rng.standard_normal((*shape[:-1], shape[-1] + warm_up))
    sums = lfilter(np.ones(horizon), [1, -persistence], shocks)[..., warm_up:]
    steps = np.arange(horizon)
    variance = np.sum(persistence ** np.abs(steps[:, None] - steps)) / (1 - persistence**2)
    return sums / np.sqrt(variance)


def panel_errors(rng, horizon, correlation=0.2, persistence=0.0):
    own = errors(rng, horizon, (1 + SERIES, PANEL_TIMES), persistence)
    return np.sqrt(correlation) * own[0] + np.sqrt(1 - correlation) * own[1:]


def panel_battery(z, horizon):
    pit = ndtr(z)
    means = [component.mean(axis=0) for component in smooth_components(pit, pit)]
    return panel_tests(dict(zip(COMPONENTS, means, strict=True)), np.full(z.shape[1], float(len(z))), horizon)


def series_pvalues(z, horizon, rng):
    """Every test of one series, under its defaults."""
    state = errors(rng, 1, z.shape, persistence=0.8)
    # The event is that z falls below a threshold which moves with the state.
    p = ndtr(0.8 * state)
    event = {"y": z < ndtri(p), "p": p, "horizon": horizon}
    given = {"z": z, "horizon": horizon}
    battery = stats.calibration_tests(**given)
    results = {
        "calibration_tests": battery,
        "pit_histogram": battery.tests.get("histogram") or stats.pit_histogram(**given),
        "kolmogorov_smirnov": battery.tests.get("subseries") or stats.kolmogorov_smirnov(**given),
        "cramer_von_mises": stats.cramer_von_mises(**given),
        "anderson_darling": battery.tests.get("anderson_darling") or stats.anderson_darling(**given),
        "berkowitz": battery.tests.get("berkowitz") or stats.berkowitz(**given),
        "berkowitz_tail": stats.berkowitz_tail(**given),
        "correlogram": battery["correlogram"],
        "knueppel": battery.tests.get("knueppel") or stats.knueppel(**given),
        "kupiec": stats.kupiec(ndtr(z), horizon=horizon),
        "christoffersen": stats.christoffersen(ndtr(z), horizon=horizon),
        "by_regime": stats.by_regime(**given, regime=state > 0),
        "conditional_calibration, location": stats.conditional_calibration(**given, x=state),
        "conditional_calibration, scale": stats.conditional_calibration(**given, x=state, response="scale"),
        "conditional_calibration, hit": stats.conditional_calibration(**given, x=state, response="hit"),
        "seillier_dawid": stats.seillier_dawid(**event),
        "kernel_calibration": stats.kernel_calibration(**event),
    }
    return {name: result.pvalue for name, result in results.items()}


def rates(pvalues, runs):
    """The share of `runs` in which each of `pvalues(rng)` is below 0.05."""
    found = [pvalues(np.random.default_rng([2025, run])) for run in range(runs)]
    return {name: np.mean([each[name] < 0.05 for each in found]) for name in found[0]}


def sizes(horizon, runs):
    return rates(lambda rng: series_pvalues(errors(rng, horizon), horizon, rng), runs)


def battery_rates(runs, *, panel, horizon, bias=0.0, spread=1.0, **process):
    def pvalues(rng):
        z = bias + spread * (panel_errors if panel else errors)(rng, horizon, **process)
        battery = panel_battery(z, horizon) if panel else stats.calibration_tests(z=z, horizon=horizon)
        return {"joint": battery.pvalue} | {name: test.pvalue for name, test in battery.tests.items()}

    return rates(pvalues, runs)


FAULTS = {"bias": {"bias": 0.5}, "too narrow": {"spread": 1.5}, "too wide": {"spread": 1 / 1.5}}
SETTINGS = {
    "one step": {"panel": False, "horizon": 1},
    "h = 4": {"panel": False, "horizon": 4},
    "panel": {"panel": True, "horizon": 1},
    "panel, h = 4": {"panel": True, "horizon": 4},
}


def powers(setting, runs):
    found = {name: battery_rates(runs, **setting, **fault)["joint"] for name, fault in FAULTS.items()}
    # Beyond one step, dependence is the correlogram's alone to find.
    persistence, test = (0.5, "joint") if setting["horizon"] == 1 else (0.9, "correlogram")
    return found | {"dependence": battery_rates(runs, **setting, persistence=persistence)[test]}


def _print(rows, heads):
    print("", "| | " + " | ".join(heads) + " |", "|---" + "|--:" * len(heads) + "|", sep="\n")
    for name, values in rows.items():
        print(f"| {name} | " + " | ".join(f"{100 * value:.1f}" for value in values) + " |")


if __name__ == "__main__":
    RUNS = 1000
    by_setting = {
        name: [
            (ideal := battery_rates(RUNS, **setting))["joint"],
            ideal["correlogram"],
            *powers(setting, RUNS // 5).values(),
        ]
        for name, setting in SETTINGS.items()
    }
    _print(by_setting, ["ideal", "ideal, correlogram", *FAULTS, "dependence"])
    one, four = sizes(1, RUNS), sizes(4, RUNS)
    _print({f"`{name}`": [one[name], four[name]] for name in one}, ["one step", "h = 4"])
