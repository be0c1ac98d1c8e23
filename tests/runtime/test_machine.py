import pytest

from solver.runtime import machine


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {"job/memory.max": 900 << 20, "job/memory.current": 500 << 20}
            | {"job/memory.stat": f"inactive_file {100 << 20}", "job/cpu.max": "50000 100000"}
            | {"job/step/memory.max": "max", "job/step/cpu.max": "max 100000"},
        ),
        (
            "4:memory:/not-mounted\n1:cpu,cpuacct:/",
            {"memory/memory.limit_in_bytes": 900 << 20, "memory/memory.usage_in_bytes": 500 << 20}
            | {"memory/memory.stat": f"total_inactive_file {100 << 20}"}
            | {"cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 100000},
        ),
    ],
)
def test_the_defaults_respect_a_container(membership, files, tmp_path, monkeypatch):
    placed = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**placed, "proc/self/cgroup": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "memory_in_use", lambda: 0)
    assert machine.memory_budget(None, tmp_path) == 400 << 20
    assert machine.thread_count(None, tmp_path) == 1
