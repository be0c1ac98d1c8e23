"""Positions as users see and play them: a state, and whose turn it is.

In some games the state does not say who moves, because it makes no difference to play. The
mover is then carried here, beside the state.
"""

import itertools
from typing import NamedTuple

from games.kit.game import Game, Move, chosen_start, is_scored, overrides, usual_start
from games.kit.notation import split_mover
from games.kit.scoring import result, step_of
from games.kit.steps import Step, state_of


class Position(NamedTuple):
    state: int
    to_move: str
    #: In a scored game, the mover's lead from the moves that were played to get here, if any were.
    lead: int | None = None
    #: Whether those moves began after the start, so that `lead` lacks the points before them.
    is_lead_partial: bool = False


class LegalMove(NamedTuple):
    """A named move, with any `Step` that it carries unpacked and `misere` applied."""

    name: str
    state: int
    throw: str | None = None
    again: bool = False
    points: int = 0


def position_of(game: Game, state: int, otherwise: str = "X") -> Position:
    """A state as a position. `otherwise` moves if the state does not tell."""
    return Position(state, told_mover(game, state) or otherwise)


def start_position(game: Game) -> Position:
    chosen = chosen_start(game)
    return position_of(game, game.start(), chosen.to_move if chosen else "X")


def after(game: Game, position: Position, move: Move | LegalMove) -> Position:
    if isinstance(move, Move):
        move = _legal(game, position.state, move)
    other = "O" if position.to_move == "X" else "X"
    reached = position_of(game, move.state, position.to_move if move.again else other)
    if not is_scored(game):
        return reached
    lead = (position.lead or 0) + move.points
    return reached._replace(
        lead=lead if move.again else -lead, is_lead_partial=not knows_score(game, position)
    )


def knows_score(game: Game, position: Position) -> bool:
    """False in a scored game where some points may have been scored before the position given."""
    if position.lead is None:
        return not is_scored(game) or position.state == game.start()
    return not position.is_lead_partial


def legal_moves(game: Game, state: int) -> list[LegalMove]:
    """The named moves, or none at a finished position."""
    named = () if result(game, state) else game.named_moves(state)
    return [_legal(game, state, move) for move in named]


def _legal(game: Game, state: int, move: Move) -> LegalMove:
    if not isinstance(move.state, Step):
        return LegalMove(move.name, move.state, move.throw)
    step = step_of(game, state, move.state)
    return LegalMove(move.name, step.state, move.throw, step.again, step.points)


def write_position(game: Game, position: Position) -> str:
    text = game.format(position.state)
    return text if told_mover(game, position.state) else f"{text} {position.to_move}"


def told_mover(game: Game, state: int) -> str | None:
    """Who moves, if the state tells."""
    if overrides(game, "mover"):
        return game.mover(state) or None
    last_word = split_mover(game.format(state))[1]
    return last_word if last_word and _format_names_mover(game) else None


def _format_names_mover(game: Game) -> bool:
    """A last X, O or 0 could also be a cell or an empty heap, but a turn changes the mover."""
    start = usual_start(game)
    moves = [] if result(game, start) else list(itertools.islice(game.moves(start), 2))
    first, *then = (game.format(state_of(each)).upper().split()[-1:] for each in (start, *moves))
    return all(word in (["X"], ["O"]) for word in (first, *then)) and all(
        (word == first) == step_of(game, start, move).again
        for word, move in zip(then, moves, strict=True)
    )
