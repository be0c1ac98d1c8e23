"""What a caller lets a job use."""

from dataclasses import dataclass, field

from games.kit.errors import UsageError
from solver.runtime.machine import memory_budget, thread_count
from solver.runtime.progress import QUIET, Progress
from solver.runtime.time_limit import TimeLimit
from solver.runtime.tuning import Tuning


@dataclass(frozen=True)
class Resources:
    """What a solve may use. None stands for whatever the machine has."""

    threads: int | None = None
    memory: str | int | None = None
    cluster: str | None = None
    progress: Progress = QUIET
    tuning: Tuning = field(default_factory=Tuning)
    time_limit: TimeLimit = field(default_factory=TimeLimit)

    def __post_init__(self) -> None:
        """A wrong setting is refused even if the table is there, and before any work is touched."""
        if self.threads is not None:
            thread_count(self.threads)
        if self.memory is not None:
            memory_budget(self.memory)


def search_resources(
    search: bool,
    threads: int | None,
    memory: str | int | None,
    seconds: float | None,
    progress: Progress,
) -> Resources | None:
    """None if no search is asked for."""
    if search:
        return Resources(threads, memory, progress=progress, time_limit=TimeLimit(seconds))
    for flag, setting in ("threads", threads), ("memory", memory), ("seconds", seconds):
        if setting is not None:
            raise UsageError(f"--{flag} is for a search. Add --search, or leave it out.")
    return None


def require_one_way(from_here: bool, search: bool, solve: bool) -> None:
    if from_here and search:
        raise UsageError("--from-here cannot go with --search. Leave one out.")
    if from_here and not solve:
        raise UsageError("--from-here solves, so it cannot go with --no-solve.")
