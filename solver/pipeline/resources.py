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
    #: Whether to use a user's symmetries without checking them.
    trust_symmetries: bool = False

    def __post_init__(self) -> None:
        """A wrong setting is refused even if the table is there, and before any work is touched."""
        if self.threads is not None:
            thread_count(self.threads)
        if self.memory is not None:
            memory_budget(self.memory)


def require_one_way(
    resources: Resources, *, search: bool, from_here: bool, grundy: bool, solve: bool
) -> None:
    """Refuses a query's settings if they conflict, or if its way to the answer ignores one."""
    if from_here and search:
        raise UsageError("--from-here cannot go with --search. Leave one out.")
    if from_here and not solve:
        raise UsageError("--from-here solves, so it cannot go with --no-solve.")
    limits = {} if grundy else {"threads": resources.threads, "memory": resources.memory}
    for flag, setting in (limits | {"seconds": resources.time_limit.seconds}).items():
        if setting is not None and not search:
            raise UsageError(f"--{flag} is for a search. Add --search, or leave it out.")
