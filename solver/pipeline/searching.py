"""Opens a search, which answers positions with no table."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from games.kit.errors import UsageError
from games.kit.game import Game
from solver.pipeline.building import Resources, running
from solver.runtime.progress import Progress
from solver.runtime.time_limit import TimeLimit

if TYPE_CHECKING:
    from solver.engines.search.engine import Search


@contextlib.contextmanager
def searching(game: Game, resources: Resources) -> Iterator["Search"]:
    """An oracle whose lookups share one table of bounds. Any thread may call its `cancel`."""
    from solver.engines.search.engine import Search

    with running(game, resources, Path()) as job:  # a search writes nothing
        yield Search(game, job)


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
