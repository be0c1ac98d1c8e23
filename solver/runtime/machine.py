"""What this machine offers a job: cores, memory, disk and optional packages."""

import contextlib
import importlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from games.kit.errors import ResourceError, UsageError, quoted, require_range
from solver.runtime.os_errors import TooLargeError

MOST_THREADS = 1024
#: What loading or compiling kernels adds to the process. Every plan for memory allows for it.
COMPILER_BYTES = 110 << 20
#: What one thread needs to write a table: its chunk of rows, and the encoder's work on it.
WRITER_BYTES = 28 << 20

_UNITS = "KMGT"
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,15})?) ?([KMGT])(?:I?B)?")
_SHARE_OF_FREE_MEMORY = 0.8
_PROCESS_BYTES = 300 << 20
_THREAD_BYTES = 96 << 20
_DRIFT_BYTES = 16 << 20  # how much the size of a process may differ from run to run
_DISK_LEFT_ALONE = 64 << 20
_ROOT = Path("/")


def thread_count(threads: int | None, root: Path = _ROOT) -> int:
    """Returns the number asked for, or else the number of cores that the process may use."""
    if threads is not None:
        require_range("threads", threads, 1, MOST_THREADS)
        return threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, *_container_cores(root), MOST_THREADS))


def threads_within(threads: int, memory: int) -> int:
    """Returns as many of the threads as the memory has room for, and at least one."""
    return max(1, min(threads, (memory - _PROCESS_BYTES) // _THREAD_BYTES))


def memory_budget(memory: str | int | None, root: Path = _ROOT) -> int:
    """Returns the bytes that the whole process may use. The default is most of what is free."""
    if memory is None:
        import psutil

        free = min([psutil.virtual_memory().available, *_container_memory(root)])
        return memory_in_use() + int(free * _SHARE_OF_FREE_MEMORY)
    if isinstance(memory, int) and memory > 0:
        return memory
    size = _SIZE.fullmatch(str(memory).strip().upper())
    if size is None or not float(size[1]):
        raise UsageError(f"{quoted(memory)} is not an amount of memory. Write it as 600M or 1.5G.")
    return int(float(size[1]) * 1024 ** (_UNITS.index(size[2]) + 1))


def memory_in_use() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


class MemoryCapError(ResourceError):
    """A cap is too low. The message names one that is high enough."""

    def __init__(self, claim: str, cap: int, allowed: int) -> None:
        """`claim` begins the message, as in "A search needs at least"."""
        super().__init__(claim, cap, allowed)
        self.claim, self.cap, self.allowed = claim, cap, allowed

    def __str__(self) -> str:
        return (
            f"{self.claim} {size_text(self.cap)} of memory, and may use "
            f"{size_text(self.allowed)}. Raise --memory."
        )


def workable_cap(needed: int, held_back: int = 0, per_thread: int = WRITER_BYTES) -> int:
    """Returns a `--memory` that is enough for a later run which needs so many bytes.

    A higher cap lets in some of the threads that were `held_back` for lack of memory, and they
    need memory too. The cap is rounded up, so that `size_text` spells it exactly.
    """
    for more in range(held_back + 1):
        cap = _rounded_up(needed + _DRIFT_BYTES + more * per_thread)
        if threads_within(MOST_THREADS, cap) <= 1 + more:
            break
    return cap


def _rounded_up(size: int) -> int:
    unit = 1
    while size > 999 * unit:
        unit *= 1024
    step = unit if size > 9.9 * unit else unit / 10
    return int(math.ceil(size / step) * step)


def require_memory(needed: int, allowed: int, held_back: int) -> None:
    """Refuses a solve that needs more bytes than are allowed, and names a cap that is enough."""
    if needed > allowed:
        cap = workable_cap(needed, held_back)
        raise TooLargeError(str(MemoryCapError("This solve needs about", cap, allowed)))


def free_disk(folder: Path) -> int:
    """Returns the bytes that may be written in a folder, which need not exist yet."""
    import shutil

    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return max(0, shutil.disk_usage(existing).free - _DISK_LEFT_ALONE)


def require_disk(folder: Path, needed: int) -> None:
    """Stops before the disk is full, which would harm other programs too."""
    if needed > (free := free_disk(folder)):
        raise ResourceError(
            f"The disk that holds {folder} is nearly full: the next step needs "
            f"{size_text(needed)}, and {size_text(free)} can be spared. Free some space and run "
            "the command again, or choose another disk with --tables, or "
            "with $TMPDIR where no table is kept."
        )


def size_text(size: float) -> str:
    """Spells a number of bytes as `--memory` reads them."""
    for unit in ("B", *_UNITS):
        if size < 1000 or unit == _UNITS[-1]:
            break
        size /= 1024
    return f"{size:.1f}{unit}" if size < 10 and unit != "B" else f"{size:,.0f}{unit}"


def require(module: str, extra: str) -> ModuleType:
    """Imports an optional package, or says which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ResourceError(
            f"This needs {module.partition('.')[0]}, which cannot be imported ({error}). "
            f'From a clone of solvox, install it with: pip install ".[{extra}]"'
        ) from None


def _container_memory(root: Path) -> Iterator[int]:
    """Yields the bytes left under each cgroup's limit. Cached files count as free memory."""
    layouts = (
        ("", "memory.max", "memory.current", ""),
        ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    )
    for controller, limit, usage, prefix in layouts:
        for group in _control_groups(root, controller):
            with contextlib.suppress(OSError, ValueError):
                room = int((group / limit).read_text()) - int((group / usage).read_text())
                stats = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                cache = (stats.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                yield max(0, room + sum(map(int, cache)))


def _container_cores(root: Path) -> Iterator[int]:
    """Yields the number of cores that each cgroup's quota amounts to."""
    for controller, files in ("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        for group in _control_groups(root, controller):
            with contextlib.suppress(OSError, ValueError):
                quota, period = (int(n) for f in files for n in (group / f).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """Yields our Linux cgroup and those above it. In cgroups v2 the controller is empty."""
    with contextlib.suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                top = root / "sys/fs/cgroup" / controller
                yield from (top / each for each in (group, *group.parents))
