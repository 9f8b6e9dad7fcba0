"""Threads and the memory guard keep within a container's or a job's limits."""

import math

import numba
import pytest
from studies import quick_fit

import bayeslcr
from bayeslcr.sampling import quotas, threads

VERSION_2 = {
    "membership": "0::/job/step\n",
    "job/cpu.max": "250000 100000\n",
    "job/memory.max": "900000000\n",
    "job/memory.current": "700000000\n",
    "job/memory.stat": "anon 5\ninactive_file 300000000\n",
    "job/step/cpu.max": "max 100000\n",
    "job/step/memory.max": "max\n",
    "job/step/memory.current": "5\n",
}
VERSION_1 = {  # A container sees its own group as the root, under the host's name for it.
    "membership": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n",
    "cpu/cpu.cfs_quota_us": "250000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": "900000000\n",
    "memory/memory.usage_in_bytes": "700000000\n",
    "memory/memory.stat": "total_inactive_file 300000000\n",
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """One with 64 cores, whose control groups have the files given."""
    monkeypatch.setattr(quotas, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(quotas, "_GROUPS", tmp_path)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 64)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "processor_quota", quotas.processor_quota.__wrapped__)

    def with_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return with_files


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_quota_binds(files, machine, monkeypatch):
    machine(files)
    assert threads.cores() == 3 and quotas.group_memory_left() == 500e6
    with pytest.raises(bayeslcr.InputError, match=r"350 MB is free.*quota"):
        quick_fit(bayeslcr.simulate(1, 100), "y*", classes=5, draws=200_000)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    assert threads.cores() == 64


@pytest.mark.parametrize("files", [{}, VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1\n"}])
def test_without_a_quota_every_core_is_used(files, machine):
    machine(files)
    assert threads.processor_quota() == math.inf and threads.cores() == 64


@pytest.mark.parametrize(("left", "count"), [(0, 1), (1e9, 3), (1e12, 64)])
def test_threads_leave_most_of_a_limited_address_space(left, count, machine, monkeypatch):
    monkeypatch.setattr(threads, "address_space_left", lambda: left)
    assert threads.cores() == count
