"""The disk cache, seen from fresh processes on a copy of the package."""

import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastscore
from fastscore.compilation.cache import address_of

SCRIPT = """
import sys, fastscore as fs
print(fs.Normal(loc=0, scale=1).logpdf(0.0), "numba" in sys.modules)
"""
PEAK = -0.9189385332046727


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(fastscore.__file__).parent, tmp_path / "site" / "fastscore", ignore=ignored)


def run(path, cache):
    """The answer, and whether anything had to be compiled."""
    environment = os.environ | {"PYTHONPATH": str(path), "NUMBA_CACHE_DIR": str(cache)}
    value, compiled = subprocess.check_output([sys.executable, "-P", "-c", SCRIPT], env=environment).split()
    return pytest.approx(float(value)), compiled == b"True"


def test_the_cache_is_used_heals_itself_and_is_never_stale(package, tmp_path):
    site, cache = package.parent, tmp_path / "cache"
    assert run(site, cache) == (PEAK, True)
    (entry,) = cache.rglob("*.kernel")
    intact = entry.read_bytes()
    middle = len(intact) // 2
    for damaged in (b"", intact[:middle] + bytes([intact[middle] ^ 1]) + intact[middle + 1 :]):
        entry.write_bytes(damaged)
        assert run(site, cache) == (PEAK, True)
    assert run(site, cache) == (PEAK, False)

    # A constant in another file than the kernel's.
    source = package / "special" / "normal.py"
    source.write_text(source.read_text().replace("LOG_SQRT_2PI = math.log(SQRT_2PI)", "LOG_SQRT_2PI = 7.0"))
    assert run(site, cache) == (-7, True)


def test_a_warm_process_never_imports_numba():
    script = """
import sys, numpy as np, pyarrow as pa, fastscore as fs
members = np.random.default_rng(0).normal(size=(2000, 11))
table = pa.table({"y": members[:, 0], "members": list(members), "group": ["a", "b"] * 1000})
print(fs.evaluate(table, fs.Ensemble(members="members"), "y", by="group").table["crps"].to_pylist())
print("numba" in sys.modules)
"""
    root = Path(fastscore.__file__).parents[1]
    first, second = (subprocess.check_output([sys.executable, "-c", script], cwd=root).split() for _ in "12")
    assert second == [*first[:-1], b"False"]


def test_a_zipped_install_with_nowhere_to_write(package, tmp_path):
    archive = shutil.make_archive(tmp_path / "zipped", "zip", package.parent)
    (tmp_path / "file").touch()  # not even root can make a folder inside a file
    assert run(archive, tmp_path / "file" / "cache") == (PEAK, True)


@pytest.mark.parametrize("is_enabled", [False, True])
def test_a_build_leaves_the_garbage_collector_as_it_was_even_if_it_fails(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(ZeroDivisionError):
            address_of("never built", "", None, lambda: 1 / 0)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
