import pyarrow as pa
import pytest

from fastscore.system import capacity
from fastscore.system.threads import thread_count

VERSION_2 = (
    "0::/pod/job",
    {"pod/cpu.max": "250000 100000", "pod/job/cpu.max": "max 100000", "pod/job/memory.max": "800000000"},
)
VERSION_1 = (
    "4:memory:/job\n3:cpu,cpuacct:/job",
    {
        "cpu/cpu.cfs_quota_us": "300000",
        "cpu/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "800000000",
    }
    | {"cpu/job/cpu.cfs_quota_us": "-1", "cpu/job/cpu.cfs_period_us": "100000"},
)


@pytest.mark.parametrize(("membership", "files"), [VERSION_1, VERSION_2])
def test_a_containers_limits_bound_the_threads(tmp_path, monkeypatch, request, membership, files):
    for name, content in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(capacity, "CGROUPS", tmp_path)
    monkeypatch.setattr(capacity, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(pa, "cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    for remembered in (capacity.usable_memory, capacity._core_quota):
        remembered.cache_clear()
        request.addfinalizer(remembered.cache_clear)
    assert [thread_count(None), thread_count(None, 200_000_000), thread_count(9, 200_000_000)] == [3, 2, 9]
