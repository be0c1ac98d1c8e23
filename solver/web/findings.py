"""What the page's searches have proved about a game with no table."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Game, is_scored
from games.text.position import legal_moves
from solver.loading.catalogue import has_unproved_symmetry
from solver.oracle import Address, Oracle
from solver.rows import Ints, Rows
from solver.values.remoteness import SearchValuation

#: A tier, a key, a value, a remoteness and any details. It passes between processes as JSON.
SentRow = list[Any]

_MOST_ROWS_KEPT = 50_000


class Findings(Oracle):
    """It never changes, so threads may share it. Ask it only about states that it `covers`."""

    def __init__(self, game: Game, rows: Iterable[SentRow] = ()) -> None:
        super().__init__(game)
        self.uses_symmetries = not has_unproved_symmetry(game)
        if not is_scored(game):
            self.valuation = SearchValuation()
        self._rows = {Address(*row[:2]): row for row in rows}

    def plus(self, rows: list[SentRow]) -> "Findings":
        """The oldest rows make way."""
        return Findings(self.game, [*self._rows.values()][-_MOST_ROWS_KEPT:] + rows)

    def covers(self, state: int) -> bool:
        """Whether it has the state and each of its moves."""
        return bool(self._rows) and all(each in self._rows for each in _needed(self, state))

    def lookup(self, tier: int, keys: Ints) -> tuple[NDArray[np.bool_], Rows]:
        found, rows = np.zeros(len(keys), np.bool_), self.valuation.blank(0, len(keys))
        for place, key in enumerate(keys.tolist()):
            if row := self._rows.get(Address(tier, key)):
                found[place] = True
                for array, cell in zip(rows.arrays(), row[1:], strict=True):
                    array[place] = cell
        return found, rows


def rows_to_cover(oracle: Oracle, state: int) -> list[SentRow]:
    """Those of the state and its moves, less any that the oracle knows play not to reach."""
    addresses = _needed(Findings(oracle.game), state)  # the oracle may go by other keys
    found, rows = oracle.find(_needed(oracle, state))
    every = zip(addresses, *(array.tolist() for array in rows.arrays()[1:]), strict=True)
    return [[*address, *row] for address, *row in itertools.compress(every, found)]


def _needed(oracle: Oracle, state: int) -> list[Address]:
    states = [state, *(move.state for move in legal_moves(oracle.game, state))]
    return [oracle.address(each, trusted=True) for each in states]
