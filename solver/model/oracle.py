"""Whatever can value states: a stored table, an engine that has solved them, or a search."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import PositionError, RulesError, SolvoxError, quoted
from games.kit.game import Game, images_of
from games.kit.limits import STATE_BITS, TIERS
from solver.model.results import Outcome
from solver.model.rows import Ints, Rows
from solver.model.sorting import grouped
from solver.model.valuations import valuation_of
from solver.model.valuations.base import Valuation


class Address(NamedTuple):
    """Where a position's row is."""

    tier: int
    key: int


class Oracle(ABC):
    #: If False, each state is its own key.
    uses_symmetries = True

    def __init__(self, game: Game) -> None:
        self.game = game

    @functools.cached_property
    def valuation(self) -> Valuation:
        """That of its rows."""
        return valuation_of(self.game)

    def key_of(self, state: int) -> int:
        return self.game.canonical(state) if self.uses_symmetries else state

    def address(self, state: int, *, trusted: bool = False) -> Address:
        """As `address_of`, with the key that this oracle goes by."""
        return address_of(self.game, state, trusted=trusted, reduced=self.uses_symmetries)

    @abstractmethod
    def lookup(self, tier: int, keys: Ints) -> tuple[NDArray[np.bool_], Rows]:
        """Which of a tier's keys play reaches, and a row for each, in the order given.

        The rows of the other keys mean nothing.
        """

    def disagreement(self, position: str) -> SolvoxError:
        """The error for an outcome that does not follow from those of the position's moves."""
        return RulesError(
            f"The values found disagree with the rules at {position}. Test them with "
            "`solvox check`."
        )

    def reaches(self, address: Address) -> bool:
        """False only if play is known never to reach it. One with no table may not know."""
        return bool(self.find([address])[0][0])

    def find(self, addresses: Sequence[tuple[int, int]] | Ints) -> tuple[NDArray[np.bool_], Rows]:
        """As `lookup`, for any tiers."""
        tiers, keys = np.asarray(addresses, np.int64).reshape(-1, 2).T
        found, rows = np.zeros(len(keys), np.bool_), self.valuation.blank(0, len(keys))
        for tier, where in grouped(tiers):
            found[where], some = self.lookup(tier, keys[where])
            rows.fill(where, some)
        return found, rows

    def outcomes(self, addresses: Sequence[tuple[int, int]] | Ints) -> list[Outcome | None]:
        """None where play does not reach."""
        found, rows = self.find(addresses)
        details = [None] * len(found) if rows.details is None else map(tuple, rows.details.tolist())
        cells = zip(
            found.tolist(), rows.values.tolist(), rows.remoteness.tolist(), details, strict=True
        )
        outcome = functools.cache(self.valuation.outcome)
        return [outcome(*row) if is_found else None for is_found, *row in cells]

    def outcomes_in_time(self, addresses: Sequence[Address]) -> Sequence[Outcome | str | None]:
        """As `outcomes`, with the reason in place of any that a time limit left unanswered."""
        return self.outcomes(addresses)


def address_of(game: Game, state: int, *, trusted: bool = False, reduced: bool = True) -> Address:
    """Unless it is `trusted`, the number need not be a state of the game at all.

    Symmetries may drop its stray bits and land on a real key, so it must be that key's image.
    """
    try:
        tier = operator.index(game.tier(state))
        key = operator.index(game.canonical(state) if reduced else state)
        is_real = 0 <= tier < TIERS and 0 <= key < 1 << STATE_BITS
        if is_real and (trusted or key == state or state in images_of(game, key)):
            return Address(tier, key)
    except (ArithmeticError, LookupError, ValueError):
        pass
    raise unreachable(state)


def unreachable(position: object) -> PositionError:
    return PositionError(
        f"No game reaches this position: {quoted(position)}. Check the marks and whose turn it "
        "is; play stops as soon as the game is over."
    )
