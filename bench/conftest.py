"""Each job runs beside its peer. `pytest bench` prints the ratios, and fails where one is under its floor."""

import time

import numpy as np
import pytest

RACES, LIMITS = [], []
ROUNDS = 5
SLOW_SECONDS = 2.0  # a peer that takes longer is timed only twice


def pytest_addoption(parser):
    parser.addoption("--smoke", action="store_true", help="tiny inputs, answers checked, floors not enforced")


def pytest_configure(config):
    config.option.benchmark_quiet = True


@pytest.fixture(scope="session")
def smoke(request):
    return request.config.getoption("--smoke")


@pytest.fixture(scope="session")
def size(smoke):
    """The number of rows to use in place of n."""
    return lambda n: min(int(n), max(50, int(n) // 1000), 10_000) if smoke else int(n)


def timed(function):
    start = time.perf_counter()
    result = function()
    return result, time.perf_counter() - start


def same_numbers(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11)


@pytest.fixture(scope="session")
def best_time():
    """The least of a few timings, after one call to warm up."""
    return lambda function: min([timed(function)[1] for _ in range(4)][1:])


@pytest.fixture(scope="session")
def fastest(best_time):
    """The name and the function of the quickest of a peer's ways to do a job."""
    return lambda ways: min(ways.items(), key=lambda way: best_time(way[1]))


@pytest.fixture
def race(benchmark, smoke):
    """Compare answers, then time both sides in alternating rounds and keep each one's best."""

    def run(job, *, ours, peer, peer_name, floor, rows, agree=same_numbers):
        answer, first_call = timed(ours)
        theirs, peer_time = timed(peer)
        assert agree(answer, theirs) is not False
        if smoke:
            return
        del answer, theirs
        peer_times = [peer_time]

        def time_peer():
            if peer_time < SLOW_SECONDS or len(peer_times) < 2:
                peer_times.append(timed(peer)[1])

        benchmark.pedantic(ours, setup=time_peer, rounds=ROUNDS)
        best = benchmark.stats.stats.min
        ratio = min(peer_times) / best
        RACES.append(
            (job, peer_name, min(peer_times) / rows * 1e9, best / rows * 1e9, ratio, floor, first_call)
        )
        assert floor is None or ratio >= floor, f"{job}: {ratio:.2f} times {peer_name}, floor {floor}"

    return run


@pytest.fixture
def limit(smoke):
    def check(job, measured, at_most, unit):
        LIMITS.append((job, measured, at_most, unit))
        assert smoke or at_most is None or measured <= at_most, (
            f"{job}: {measured:.3g} {unit}, limit {at_most}"
        )

    return check


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    terminalreporter.section("ratios (the first call includes loading or compiling kernels)")
    write("| Job | Peer | Peer ns/row | Ours ns/row | Ratio | Floor | First call, s |")
    write("|---|---|--:|--:|--:|--:|--:|")
    for job, peer, theirs, ours, ratio, floor, first in RACES:
        bar = "" if floor is None else f"{floor:g}x" + " MISSED" * (ratio < floor)
        write(f"| {job} | {peer} | {theirs:,.1f} | {ours:,.1f} | {ratio:,.2f}x | {bar} | {first:.2f} |")
    write("\n| Job | Measured | Limit |\n|---|--:|--:|")
    for job, measured, at_most, unit in LIMITS:
        bar = "" if at_most is None else f"{at_most:,.4g} {unit}" + " MISSED" * (measured > at_most)
        write(f"| {job} | {measured:,.4g} {unit} | {bar} |")
