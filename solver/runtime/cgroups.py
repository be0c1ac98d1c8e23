"""The limits that a container sets on Linux. `root` is the file system's."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path


def memory_left(root: Path) -> Iterator[int]:
    """Bytes left under each memory limit. File cache counts as free: the kernel gives it back."""
    layouts = (
        ("", "memory.max", "memory.current", ""),
        ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    )
    for controller, limit, usage, prefix in layouts:
        for group in _groups(root, controller):
            with contextlib.suppress(OSError, ValueError):
                room = int((group / limit).read_text()) - int((group / usage).read_text())
                stats = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                cache = (stats.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                yield max(0, room + sum(map(int, cache)))


def cpu_quotas(root: Path) -> Iterator[int]:
    for controller, files in ("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        for group in _groups(root, controller):
            with contextlib.suppress(OSError, ValueError):
                quota, period = (int(n) for f in files for n in (group / f).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """Our control group and those above it, on Linux. Version 2 has no controller's name."""
    with contextlib.suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                top = root / "sys/fs/cgroup" / controller
                yield from (top / each for each in (group, *group.parents))
