"""The value of a position and of each of its moves, by the plain rules and an oracle."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from games.kit.errors import UsageError
from games.kit.game import Game, result
from games.kit.steps import state_of
from games.loading.spec import GameLike, load_game, name_of
from games.loading.user_file import users_code
from games.text.position import (
    Position,
    after,
    legal_moves,
    play_moves,
    read_position,
    start_position,
    write_position,
)
from solver.model.oracle import Oracle, address_of, unreachable
from solver.model.walk import JudgedMove, Judgement, judge
from solver.pipeline.building import oracle_below
from solver.pipeline.notices import first_notice
from solver.pipeline.solving import open_stored
from solver.present.answer import Answer, MoveAnswer
from solver.runtime.progress import QUIET, Progress
from solver.store.places import Folder

_LONGEST_ENDLESS_LINE = 200
_MOVES_SEARCHED = 20_000


def query(
    game: GameLike,
    position: str | None = None,
    *,
    moves: str | Iterable[str] = (),
    line: bool = False,
    from_here: bool = False,
    tables: Folder | None = None,
    solve: bool = True,
    progress: Progress = QUIET,
) -> Answer:
    """A position's value for the player to move, and each move's for the player who makes it.

    `moves` are played from `position`, or from the start. `line` adds best play to the end.
    `from_here` needs no table: it solves what can follow the position, and stores nothing.

    >>> solver.query("tictactoe", "XO./.X./...").moves[0].move
    'c3'
    """
    rules = load_game(game)
    if from_here and not solve:
        raise UsageError("--from-here solves, so it cannot go with --no-solve.")
    try:
        # A mistake should not wait for a solve.
        first, last = read_question(rules, position, moves, progress)
    except Exception:
        from solver.rules.checking import quick_check

        quick_check(rules)  # the fault may lie with the rules, not the question
        raise
    if from_here:
        with users_code():
            refuse_if_plainly_unreachable(rules, first)
        with oracle_below(rules, last.state, progress) as oracle:
            return _answer(oracle, last, last, line)
    table = open_stored(rules, tables, solve, progress)
    return _answer(table, first, last, line)


def ask(
    oracle: Oracle,
    position: str | Position | None = None,
    *,
    moves: str | Iterable[str] = (),
    line: bool = False,
) -> Answer:
    """The same as `query`, of a table that is already open or of any other oracle."""
    return _answer(oracle, *read_question(oracle.game, position, moves), line)


def read_question(
    game: Game,
    position: str | Position | None,
    moves: str | Iterable[str],
    progress: Progress = QUIET,
) -> tuple[Position, Position]:
    """The position given, and the one after the moves."""
    with users_code():
        if position is None:
            position = start_position(game)
        elif not isinstance(position, Position):
            position = read_position(game, position, first_notice(progress))
        address_of(game, position.state)
        return position, play_moves(game, position, moves, first_notice(progress))


def _answer(oracle: Oracle, first: Position, position: Position, line: bool) -> Answer:
    game = oracle.game
    with users_code():
        for each in (
            first,
            position,
        ):  # moves can lead from a position that cannot be to one that can
            if not oracle.find([address_of(game, each.state)])[0][0]:
                raise unreachable(write_position(game, each))
        outcome, moves = _judge(oracle, position)
        answer = Answer(
            name_of(game),
            write_position(game, position),
            position.to_move,
            moves=[_move_answer(game, position, move) for move in moves],
            _rules=game,
            lead=position.lead,
            **vars(outcome),
        )
        if not line:
            return answer
        steps = list(_best_line(oracle, position))
    return dataclasses.replace(
        answer, line=[s.move for s in steps], line_positions=[s.position for s in steps]
    )


def _judge(oracle: Oracle, position: Position) -> Judgement:
    """With the moves best first, and throw by throw in a game of chance."""
    (judged,) = judge(oracle, [position.state], [legal_moves(oracle.game, position.state)])
    throws = {throw: number for number, throw in enumerate([None, *oracle.game.throws])}
    judged.moves.sort(key=lambda each: (-throws[each.move.throw], each.preference), reverse=True)
    return judged


def _move_answer(game: Game, position: Position, judged: JudgedMove) -> MoveAnswer:
    move = judged.move
    text = write_position(game, after(game, position, move))
    return MoveAnswer(move.name, text, best=judged.best, throw=move.throw, **vars(judged.outcome))


def _best_line(oracle: Oracle, position: Position) -> Iterator[MoveAnswer]:
    """To the end, or until endless play repeats. Chance always gives its likeliest throw."""
    game = oracle.game
    throw = max(game.throws, key=game.throws.__getitem__, default=None)
    seen: set[Position] = set()
    while position not in seen:
        outcome, moves = _judge(oracle, position)
        is_endless = outcome.remoteness is None and oracle.valuation.is_forced
        if not moves or (is_endless and len(seen) == _LONGEST_ENDLESS_LINE):
            break
        seen.add(position)
        best = next(each for each in moves if each.move.throw == throw)
        yield _move_answer(game, position, best)
        position = after(game, position, best.move)


def refuse_if_plainly_unreachable(game: Game, position: Position) -> None:
    """With no table, a short search from the start is all that can tell."""
    target = address_of(game, position.state)
    states = [game.canonical(game.start())]
    seen = set(states)
    children = (state_of(c) for s in states if not result(game, s) for c in game.moves(s))
    for count in itertools.count():
        if target.key in seen or count > _MOVES_SEARCHED:
            return
        if (child := next(children, None)) is None:
            raise unreachable(write_position(game, position))
        if game.tier(child) <= target.tier and (key := game.canonical(child)) not in seen:
            seen.add(key)
            states.append(key)
