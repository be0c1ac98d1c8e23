"""An oracle with no table, which solves what can follow each position that it is asked about."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Game
from games.kit.near_start import NearStart
from games.loading.catalogue import has_unproved_symmetry
from games.loading.user_file import users_code
from solver.model.oracle import Address, Oracle
from solver.model.results import Outcome
from solver.model.rows import Ints, Rows
from solver.pipeline.resources import Resources
from solver.runtime.os_errors import TooLargeError


@contextlib.contextmanager
def oracle_below(game: Game, state: int, resources: Resources) -> Iterator[Oracle]:
    """Solves the positions that can follow a state, and stores nothing."""
    from solver.engines.choose import engine_for
    from solver.pipeline.running import TRY_LATER, running_briefly

    with running_briefly(game, resources, TRY_LATER, root=state) as job:
        engine = engine_for(game, job)
        assert isinstance(engine, Oracle)  # only such an engine takes a job with a root
        yield engine


class EachFromHere(Oracle):
    def __init__(self, game: Game, resources: Resources) -> None:
        super().__init__(game)
        self._resources = resources
        self._near_start = NearStart(game, uses_symmetries=not has_unproved_symmetry(game))

    def lookup(self, tier: int, keys: Ints) -> tuple[NDArray[np.bool_], Rows]:
        found, rows = np.zeros(len(keys), np.bool_), self.valuation.blank(tier, len(keys))
        for index, key in enumerate(keys.tolist()):
            with users_code():
                if self._near_start.rules_out(Address(tier, key)):
                    continue
            where = np.array([index])
            with oracle_below(self.game, key, self._resources) as oracle:
                found[where], row = oracle.lookup(tier, keys[where])
                rows.fill(where, row)
        return found, rows

    def outcomes_in_time(self, addresses: Sequence[Address]) -> list[Outcome | str | None]:
        """A position that is too early in the game does not stop the others."""
        outcomes: list[Outcome | str | None] = []
        for address in addresses:
            try:
                outcomes += self.outcomes([address])
            except TooLargeError as refusal:
                outcomes.append(str(refusal))
        return outcomes
