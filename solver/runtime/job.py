"""What a caller lets a solve use, and the job that an engine is given from that."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from solver.runtime.machine import memory_budget, thread_count
from solver.runtime.progress import QUIET, Progress, TimeLimit

if TYPE_CHECKING:  # a query has no use for threads, which are slow to import
    from solver.runtime.workers import Workers


class Tuning(NamedTuple):
    """Sizes that a test shrinks, so that a small game takes the paths of a large one."""

    #: Rows in a row group. A lookup decodes a whole group, and each adds to its part's footer.
    group_rows: int = 1 << 16
    #: `solve` reads every byte of a table up to this size, and only the sizes of a larger one.
    bytes_checked: int = 32 << 20
    #: Rows that a thread takes at once in a scan of a table.
    scan_rows: int = 1 << 21
    #: `metrics` follows every move if there are at most so many, which takes under a minute.
    moves_followed: int = 150_000_000
    #: The playouts of `metrics` stop early if they would look at more moves than this.
    moves_in_playouts: int = 500_000_000
    #: `verify` takes a sample if every row would take longer.
    verify_seconds: float = 60
    #: An export of more rows than this says so before it begins.
    rows_worth_a_notice: int = 100_000
    #: An export of more rows than this must be forced.
    rows_unasked: int = 10_000_000


@dataclass(frozen=True)
class Job:
    """All that an engine is given besides the game."""

    workers: "Workers"
    #: Bytes that the whole process may hold at its peak.
    memory: int
    #: A folder for this solve alone, which outlives a killed process. It may not exist yet.
    scratch: Path
    progress: Progress
    #: "local", or a Dask scheduler's address.
    cluster: str | None = None
    #: If it is given, only what can follow this state is solved.
    root: int | None = None
    tuning: Tuning = field(default_factory=Tuning)
    time_limit: TimeLimit = field(default_factory=TimeLimit)
    #: Whether to use a user's symmetries without checking them.
    trust_symmetries: bool = False
    #: The setting with which a user can put `scratch` on another disk.
    disk_setting: str = "--tables"

    @property
    def subject(self) -> str:
        """Names what is being solved, in words that can begin a sentence."""
        return "This game" if self.root is None else "What can follow this position"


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
