"""Judges the record of a game, move by move."""

from collections.abc import Iterable

from games.kit.errors import UsageError
from games.kit.game import Game
from games.loading.spec import GameLike, load_game, name_of
from games.loading.user_file import users_code
from games.text.position import Position, legal_moves, start_position, write_position
from games.text.records import follow_moves
from solver.model.oracle import Oracle
from solver.model.results import Outcome
from solver.model.walk import Judgement, judge
from solver.pipeline.solving import open_stored
from solver.present.answer import Answer, counting_lead
from solver.present.review import Review, ReviewedMove
from solver.runtime.progress import QUIET, Progress
from solver.store.places import Folder

Record = list[tuple[str, Position]]  # each move, and the position after it


def review(
    game: GameLike,
    moves: str | Iterable[str],
    *,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Review:
    """Each move of a record, with the value before and after it and the best moves there.

    >>> [each.mistake for each in solver.review("tictactoe", "b2 b1 a1").moves]
    [False, True, False]
    """
    rules = load_game(game)
    record = _read(rules, moves)  # a mistake should not wait for a solve
    return _judged(
        open_stored(rules, tables, solve, progress, trust_symmetries=trust_symmetries), record
    )


def _read(game: Game, moves: str | Iterable[str]) -> Record:
    with users_code():
        record = list(follow_moves(game, start_position(game), moves))
    if not record:
        raise UsageError("The record has no moves. Give them in order, with spaces between them.")
    return record


def _judged(oracle: Oracle, record: Record) -> Review:
    game = oracle.game
    with users_code():
        positions = [start_position(game), *(position for _, position in record)]
        states = [position.state for position in positions]
        *turns, end = judge(oracle, states, [legal_moves(game, state) for state in states])
        last = positions[-1]
        text = write_position(game, last)
    moves = [
        _reviewed(oracle, name, position.to_move, turn)
        for (name, _), position, turn in zip(record, positions, turns, strict=False)
    ]
    name, outcome = name_of(game), vars(counting_lead(end.outcome, last.lead))
    reached = Answer(name, text, last.to_move, moves=[], _rules=game, lead=last.lead, **outcome)
    return Review(name, moves, str(reached))


def _reviewed(oracle: Oracle, name: str, player: str, turn: Judgement) -> ReviewedMove:
    """In a game of chance the throw is not the player's doing, so the best is that throw's."""
    played = next(each for each in turn.moves if each.move.name == name)
    best = [each for each in turn.moves if each.best and each.move.throw == played.move.throw]
    before, after = _worth(best[0].outcome), _worth(played.outcome)
    if played.best:  # inexact chances tie within their bound
        after = before
    lapse = oracle.valuation.mistake(best[0].outcome, played.outcome, before == after)
    names = [each.move.name for each in best]
    return ReviewedMove(name, player, before, after, before != after, names, lapse)


def _worth(outcome: Outcome) -> str | int | float:
    if outcome.chances:
        return float(outcome.chances.win_less_loss)
    return str(outcome.value) if outcome.margin is None else outcome.margin
