"""Joins positions to their children, and marks the best moves."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from games.kit.errors import quoted
from games.kit.game import Game
from games.kit.scoring import ending_of
from games.text.position import LegalMove, position_of, write_position
from solver.model.oracle import Oracle
from solver.model.results import Outcome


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
