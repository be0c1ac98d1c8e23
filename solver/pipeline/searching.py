"""Opens a search, which answers positions with no table."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from games.kit.game import Game
from solver.pipeline.resources import Resources

if TYPE_CHECKING:
    from solver.engines.search.engine import Search


@contextlib.contextmanager
def searching(game: Game, resources: Resources) -> Iterator["Search"]:
    """An oracle whose lookups share one table of bounds. Any thread may call its `cancel`."""
    from solver.engines.search.engine import Search
    from solver.pipeline.running import running

    with running(game, resources, Path()) as job:  # a search writes nothing
        yield Search(game, job)
