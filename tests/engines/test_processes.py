"""Workers start together, are forked, and import the package from an archive."""

import os
import subprocess
import sys
import zipfile

import pytest

from tests.engines.clusters import ROOT

PATIENCE = 300  # seconds, after which a process counts as hung

SCORING = """
import math, sys
import numpy as np
import fastscore as fs

def check():
    scores = fs.crps(np.zeros(600_000), fs.Normal(loc=0.0, scale=2.0), threads=2)
    np.testing.assert_allclose(scores, 2 * (math.sqrt(2) - 1) / math.sqrt(math.pi), rtol=1e-14)
"""


def start(script, folder, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", SCORING + script],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def assert_succeed(*processes):
    try:
        assert [process.wait(PATIENCE) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def test_eight_processes_start_on_one_cold_cache(tmp_path):
    script = "fs.crps; print(flush=True); input(); check()"
    processes = [start(script, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(8)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert_succeed(*processes)

    cached = {path: path.stat().st_mtime_ns for path in (tmp_path / "fastscore").iterdir()}
    assert {path.suffix for path in cached} == {".kernel"}
    assert_succeed(start("check()", tmp_path, NUMBA_CACHE_DIR=str(tmp_path)))
    assert cached == {path: path.stat().st_mtime_ns for path in (tmp_path / "fastscore").iterdir()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_fork_after_use_and_during_a_compilation(tmp_path):
    script = """
import multiprocessing, threading
import pyarrow as pa
from numba.core.compiler_lock import global_compiler_lock
from fastscore.compilation.lock import lock

table = pa.table({"y": np.zeros(300_000), "group": np.arange(300_000) % 2})

def work(fresh):
    check()
    summary = fs.evaluate(table, fs.Normal(loc=0, scale=1), "y", by="group", threads=2)
    assert summary.table["pit"].to_pylist() == [0.5, 0.5]
    assert fresh(0.0, fs.Normal(loc=3.0, scale=1.0)) in (3, 9)

def in_child():
    with global_compiler_lock:
        work(fs.absolute_error)

def compiling(held):
    with held:
        started.set()
        threading.Event().wait(0.3)

work(fs.squared_error)
assert not {"dask", "pyspark", "xarray"} & set(sys.modules)
for held in (global_compiler_lock, lock):  # the caller's own numba code, and ours
    started = threading.Event()
    threading.Thread(target=compiling, args=[held]).start()
    started.wait()
    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(200)
    assert child.exitcode == 0
work(fs.squared_error)
"""
    assert_succeed(start(script, tmp_path))


def test_the_package_runs_from_an_archive_without_a_writable_cache(tmp_path):
    archive = tmp_path / "fastscore.whl"
    with zipfile.ZipFile(archive, "w") as packed:
        for path in (ROOT / "fastscore").rglob("*.py"):
            packed.write(path, path.relative_to(ROOT))
    script = "check(); assert '.whl' in fs.__file__"
    assert_succeed(start(script, tmp_path, PYTHONPATH=str(archive), NUMBA_CACHE_DIR=str(archive / "cache")))
