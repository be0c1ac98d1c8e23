"""Whatever can value states: a stored table, an engine that has solved them, or a search."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import STATE_BITS, TIERS, PositionError, RulesError, SolvoxError, quoted
from games.kit.game import Game, images_of
from games.kit.scoring import ending_of
from games.text.position import LegalMove, Position, legal_moves, position_of, write_position
from solver.keys import grouped
from solver.results import Outcome
from solver.rows import Ints, Rows
from solver.values import valuation_of
from solver.values.base import Valuation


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

    def narrow_movers(self, candidates: tuple[Position, ...]) -> tuple[Position, ...]:
        """Takes one board with X and with O to move, and returns the turns that play reaches.

        If both are reached, with the same value and the same moves, X's stands for both.
        """
        reached = tuple(each for each in candidates if self.reaches(self.address(each.state)))
        if len(reached) < 2:
            return reached
        states = [each.state for each in reached]
        answers = [
            (outcome, {(each.move.name, each.move.throw): each.outcome for each in moves})
            for outcome, moves in judge(self, states, [legal_moves(self.game, s) for s in states])
        ]
        return reached[:1] if answers[0] == answers[1] else reached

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


# MERGED
# Joins positions to their children, and marks the best moves.


class JudgedMove(NamedTuple):
    move: LegalMove
    #: For the player who makes it.
    outcome: Outcome
    preference: Any
    #: In a game of chance, best among the moves of its throw.
    best: bool


class Judgement(NamedTuple):
    outcome: Outcome
    #: In the game's own order.
    moves: list[JudgedMove]


def judge(
    oracle: Oracle,
    states: Sequence[int],
    moves: Sequence[Sequence[LegalMove]],
    outcomes_of: Callable[[list[int]], list[Outcome | None]] | None = None,
) -> list[Judgement]:
    """Each state's outcome and those of its moves, from one lookup.

    `outcomes_of` makes that lookup, for a caller that has a quicker way than the plain rules.
    """
    game, valuation = oracle.game, oracle.valuation
    wanted = [*states, *(move.state for offered in moves for move in offered)]
    if outcomes_of:
        outcomes = outcomes_of(wanted)
    else:
        outcomes = oracle.outcomes([(game.tier(each), oracle.key_of(each)) for each in wanted])
    children = iter(outcomes[len(states) :])

    @functools.cache
    def worth(child: Outcome, again: bool, points: int) -> tuple[Outcome, Any]:
        move = valuation.step_back(child, again, points)
        return move, valuation.preference(move)

    judgements = []
    for state, offered, outcome in zip(states, moves, outcomes, strict=False):
        reached = [(move, next(children)) for move in offered]
        for each, found in [(state, outcome), *((move.state, child) for move, child in reached)]:
            if found is None:
                raise oracle.disagreement(
                    f"{_name(game, state)}: it has no row for {_name(game, each)}"
                )
        assert outcome
        scored = [(move, *worth(child, move.again, move.points)) for move, child in reached]
        best: dict[str | None, tuple[Outcome, Any]] = {}
        for move, gain, preference in scored:
            if move.throw not in best or preference > best[move.throw][1]:
                best[move.throw] = gain, preference
        chosen = [best[throw][0] for throw in game.throws or [None] if throw in best]
        ending = None if offered else ending_of(game, state)
        if not (
            outcome == valuation.ending(ending) if ending else valuation.follows(outcome, chosen)
        ):
            raise oracle.disagreement(_name(game, state))
        marked = []
        for move, gain, preference in scored:
            top, most = best[move.throw]
            is_best = preference == most or valuation.ties(gain, top)
            marked.append(JudgedMove(move, gain, preference, is_best))
        judgements.append(Judgement(outcome, marked))
    return judgements


def _name(game: Game, state: int) -> str:
    return quoted(write_position(game, position_of(game, state)))
