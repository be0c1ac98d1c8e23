"""What an engine is given besides the game."""

from dataclasses import dataclass, field
from pathlib import Path

from solver.runtime.progress import Progress
from solver.runtime.time_limit import TimeLimit
from solver.runtime.tuning import Tuning
from solver.runtime.workers import Workers


@dataclass(frozen=True)
class Job:
    workers: Workers
    #: Bytes that the whole process may hold at its peak.
    memory: int
    #: A folder for this solve alone, which outlives a killed process. It may not exist yet.
    scratch: Path
    progress: Progress
    #: "local", or a Dask scheduler's address.
    cluster: str | None = None
    #: To solve only what lies below this state.
    root: int | None = None
    tuning: Tuning = field(default_factory=Tuning)
    time_limit: TimeLimit = field(default_factory=TimeLimit)
    #: Whether to use a user's symmetries without checking them.
    trust_symmetries: bool = False
    #: How a user would put `scratch` on another disk.
    disk_setting: str = "--tables"

    @property
    def subject(self) -> str:
        """What is being solved, to begin a sentence."""
        return "This game" if self.root is None else "What can follow this position"
