"""Answers positions with no table: by a search, or by solving what can follow them."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from games.kit.game import Game
from games.text.reading import NearStart
from solver.loading.catalogue import has_unproved_symmetry
from solver.loading.user_files import users_code
from solver.oracle import Address, Oracle, address_of
from solver.results import Outcome
from solver.runtime.job import Resources
from solver.runtime.os_errors import TooLargeError

if TYPE_CHECKING:
    from solver.engines.search.engine import Search


# MERGED
# Answers with no table, by solving what can follow a position.


@contextlib.contextmanager
def oracle_below(game: Game, state: int, resources: Resources) -> Iterator[Oracle]:
    """Solves the positions that can follow a state, and stores nothing."""
    from solver.engines.choose import engine_for
    from solver.tables.running import TRY_LATER, running_briefly

    with running_briefly(game, resources, TRY_LATER, root=state) as job:
        engine = engine_for(game, job)
        assert isinstance(engine, Oracle)  # only such an engine takes a job with a root
        yield engine


class EachFromHere:
    """Stands in for an oracle in a batch. It has no rows, as each solve has its own kind."""

    def __init__(self, game: Game, resources: Resources) -> None:
        self._game, self._resources = game, resources
        self._near_start = NearStart(game, uses_symmetries=not has_unproved_symmetry(game))

    def address(self, state: int, *, trusted: bool = False) -> Address:
        """Each state is its own key here, as no solve has checked the symmetries yet."""
        return address_of(self._game, state, trusted=trusted, reduced=False)

    def outcomes_in_time(self, addresses: Sequence[Address]) -> list[Outcome | str | None]:
        return list(map(self._outcome, addresses))

    def _outcome(self, address: Address) -> Outcome | str | None:
        """A position that is too early in the game does not stop the others."""
        with users_code():
            if self._near_start.rules_out(address):
                return None
        try:
            with oracle_below(self._game, address.key, self._resources) as oracle:
                return oracle.outcomes([oracle.address(address.key, trusted=True)])[0]
        except TooLargeError as refusal:
            return str(refusal)


# MERGED
# Opens a search, which answers positions with no table.


@contextlib.contextmanager
def searching(game: Game, resources: Resources) -> Iterator["Search"]:
    """An oracle whose lookups share one table of bounds. Any thread may call its `cancel`."""
    from solver.engines.search.engine import Search
    from solver.tables.running import running

    with running(game, resources, Path()) as job:  # a search writes nothing
        yield Search(game, job)
