"""Rewrite the tables of docs/trust.md by simulation: `python -m tools.simulate_verdicts`."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.special import ndtri

import fastscore as fs
from tests import verdict_simulations as simulate
from tests.stats import simulations as single_tests

PAGE = Path(__file__).parents[1] / "docs" / "trust.md"
RUNS = 1000
LENGTHS = list(itertools.product((1, 4, 12), (12, 20, 30, 52, 250)))
TESTABLE = [(horizon, times) for horizon, times in LENGTHS if times > 3 * horizon]
Rows = Iterator[Sequence[object]]


def rng() -> np.random.Generator:
    return np.random.default_rng(2026)


def cell(rates: Iterable[float]) -> str:
    rates = list(rates)
    return "-" if math.isnan(rates[0]) else " / ".join(f"{100 * rate:.1f}" for rate in rates)


def comparisons(design: str) -> Rows:
    yield "Horizon", "Times", "Shocks", "Pair", "Any of 45 pairs", "Set", "Mean", "Skill"
    for (horizon, times), persistence in itertools.product(TESTABLE, (0.0, 0.5)):
        sizes = simulate.comparison_sizes(rng(), RUNS, times, horizon, persistence, design)
        yield horizon, times, "AR(0.5)" if persistence else "white", *map(cell, sizes.values())


def comparison_powers() -> Rows:
    yield "Times", "Horizon", "Mean difference", "Default", "Textbook"
    for times, horizon, gap in [(50, 1, 0.5), (100, 4, 0.7), (250, 1, 0.2), (20, 4, 2.0)]:
        kernels = ("cosine", "rectangular")
        found = (
            simulate.comparison_power(rng(), RUNS, times, horizon, gap, kernel=kernel) for kernel in kernels
        )
        yield times, horizon, f"{gap} sd", *(cell([power]) for power in found)


def units() -> Rows:
    yield "Units", "Spread of log scales", "Pair", "Skill"
    for count, spread in itertools.product((20, 100, 500), (1, 2)):
        yield count, spread, *map(cell, simulate.unit_sizes(rng(), RUNS, count, spread).values())


def regressions() -> Rows:
    yield "Horizon", "Times", "`giacomini_white`", "`mincer_zarnowitz`", "The same, AR(0.5) errors"
    for horizon, times in TESTABLE:
        plain, persistent = (
            simulate.regression_sizes(rng(), RUNS, times, horizon, each) for each in (0.0, 0.5)
        )
        yield horizon, times, *map(cell, [*reversed(plain.values()), *persistent.values()])


def diagnoses(series: int) -> Rows:
    kinds = ("normal", "event", "rare event", "23 quantiles", "count quantiles")
    yield "Horizon", "Times", *(kind.capitalize() for kind in kinds)
    for horizon, times in LENGTHS if series == 1 else TESTABLE:
        yield (
            horizon,
            times,
            *(cell(simulate.diagnosis_rates(rng(), RUNS, times, horizon, kind, series)) for kind in kinds),
        )


def diagnosis_powers() -> Rows:
    yield "Group", "Fault", "Normal", "23 quantiles"
    faults = {
        "bias of 1 sd": {"bias": 1},
        "twice too narrow": {"spread": 2},
        "3 times too wide": {"spread": 1 / 3},
    }
    for (times, horizon, series), name in itertools.product(
        [(30, 1, 1), (60, 4, 1), (120, 12, 1), (28, 4, 50)], faults
    ):
        group = f"{times} times, horizon {horizon}" + (f", {series} series" if series > 1 else "")
        found = (
            simulate.diagnosis_rates(rng(), RUNS // 2, times, horizon, kind, series, **faults[name])[:1]
            for kind in ("normal", "23 quantiles")
        )
        yield group, name, *map(cell, found)


def hints(forecast: fs.Forecast) -> Rows:
    yield "True fault", *simulate.WORDS
    for fault in simulate.FAULTS:
        yield (
            fault,
            *(cell([share]) for share in simulate.hint_shares(rng(), RUNS // 2, fault, forecast).values()),
        )


def series_tests() -> Rows:
    yield "Test", "One step", "Horizon 4"
    one, four = (single_tests.sizes(horizon, RUNS) for horizon in (1, 4))
    yield from ((f"`{name}`", cell([one[name]]), cell([four[name]])) for name in one)


def markdown(rows: Rows) -> str:
    header, *body = ([str(value) for value in row] for row in rows)
    rule = ["--:" if re.fullmatch(r"[\d. /-]+", value) else "---" for value in body[0]]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))


# In the order of the page's tables.
TABLES = [
    *map(comparisons, ("normal", "series", "panel")),
    comparison_powers(),
    units(),
    regressions(),
    *map(diagnoses, (1, 20)),
    diagnosis_powers(),
    *map(
        hints,
        (simulate.STANDARD, fs.Quantiles(values=ndtri(simulate.HUB_LEVELS), levels=simulate.HUB_LEVELS)),
    ),
    series_tests(),
]

if __name__ == "__main__":
    tables = iter(TABLES)
    PAGE.write_text(re.sub(r"(?m)(^\|.*\n)+", lambda _: markdown(next(tables)), PAGE.read_text()))
