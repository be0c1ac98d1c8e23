"""The value of a position and of each of its moves, by the plain rules and an oracle."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import ArrayLike

from games.kit.errors import UsageError
from games.kit.game import Game
from games.text.position import (
    Position,
    after,
    knows_score,
    legal_moves,
    play_moves,
    start_position,
    write_position,
)
from games.text.reading import MoverError, NearStart, read_position
from solver.analysis.answer import Answer, MoveAnswer, counting_lead
from solver.analysis.grundy import require_grundy, with_grundy
from solver.loading.catalogue import has_unproved_symmetry
from solver.loading.spec import GameLike, load_game, name_of
from solver.loading.user_files import users_code
from solver.oracle import JudgedMove, Judgement, Oracle, address_of, judge, unreachable
from solver.runtime.job import Resources, require_one_way
from solver.runtime.progress import QUIET, Progress, TimeLimit
from solver.tables.folders import Folder
from solver.tables.solving import open_stored
from solver.tables.tableless import oracle_below, searching

_LONGEST_ENDLESS_LINE = 200


def query(
    game: GameLike,
    position: str | None = None,
    *,
    cells: ArrayLike | None = None,
    marks: str | Sequence[Any] | None = None,
    to_move: str | int | None = None,
    moves: str | Iterable[str] = (),
    line: bool = False,
    from_here: bool = False,
    search: bool = False,
    grundy: bool = False,
    threads: int | None = None,
    memory: str | int | None = None,
    seconds: float | None = None,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Answer:
    """A position's value for the player to move, and each move's for the player who makes it.

    `cells` is the position as one board of numbers, flat or nested, as `Table.cells` gives it.
    `marks` says what else stands for an empty cell, X and O there, as in `(-1, 1, 0)`.
    `to_move` is "X" or "O", for a board that does not tell who moves.
    `moves` are played from `position`, or from the start. `line` adds best play to the end.
    `from_here` needs no table: it solves what can follow the position, and stores nothing.
    `search` needs none either, and goes much further, but leaves a draw's remoteness unknown. It
    takes `threads` and `memory`, and raises ResourceError after `seconds`.
    `grundy` adds the Grundy values of an impartial game, within `threads` and `memory`.

    >>> solver.query("tictactoe", "XO./.X./...").moves[0].move
    'c3'
    """
    rules = load_game(game)
    if cells is not None and position is not None:
        raise UsageError("Give a position or cells, not both.")
    if cells is None and (marks is not None or (to_move is not None and position is None)):
        raise UsageError("marks= goes with cells=, and to_move= with cells= or a position.")
    if grundy:
        require_grundy(rules, search)
    resources = Resources(
        threads,
        memory,
        progress=progress,
        time_limit=TimeLimit(seconds),
        trust_symmetries=trust_symmetries,
    )
    require_one_way(resources, search=search, from_here=from_here, grundy=grundy, solve=solve)
    try:
        # A mistake should not wait for a solve.
        given = _given(rules, position, cells, marks, to_move)
        first, last = read_question(rules, given, moves)
    except Exception:
        from solver.rules.checking import quick_check

        quick_check(rules)  # the fault may lie with the rules, not the question
        raise
    if search:
        with searching(rules, resources) as searcher:
            return _answer(searcher, first, last, line)
    if from_here:
        with users_code():
            refuse_if_plainly_unreachable(rules, first)
        with oracle_below(rules, last.state, resources) as oracle:
            answer = _answer(oracle, last, last, line)
    else:
        answer = _answer(
            open_stored(rules, tables, solve, progress, memory, trust_symmetries=trust_symmetries),
            first,
            last,
            line,
        )
    return with_grundy(answer, last.state, resources) if grundy else answer


def ask(
    oracle: Oracle,
    position: str | Position | None = None,
    *,
    moves: str | Iterable[str] = (),
    line: bool = False,
) -> Answer:
    """The same as `query`, of a table that is already open or of any other oracle."""
    return _answer(oracle, *read_question(oracle.game, position, moves), line)


def _given(
    game: Game, text: str | None, cells: Any, marks: Any, to_move: str | int | None
) -> str | Position | None:
    if cells is None and to_move is None:
        return text
    from solver.cells import Boards, read_mover

    if text is not None:
        with users_code():
            return read_position(game, text, to_move=read_mover(to_move))
    try:
        return Boards(game, marks).position(cells, to_move)
    except MoverError:
        raise MoverError(
            "These cells do not tell who moves, and it could be either player. "
            'Give to_move="X" or to_move="O".'
        ) from None


def read_question(
    game: Game, position: str | Position | None, moves: str | Iterable[str]
) -> tuple[Position, Position]:
    """The position given, and the one after the moves."""
    with users_code():
        if position is None:
            position = start_position(game)
        elif not isinstance(position, Position):
            position = read_position(game, position)
        address_of(game, position.state, reduced=False)
        return position, play_moves(game, position, moves)


def _answer(oracle: Oracle, first: Position, position: Position, line: bool) -> Answer:
    game = oracle.game
    with users_code():
        for each in first, position:  # an unreachable position may lead to a reachable one
            if not oracle.reaches(oracle.address(each.state)):
                raise unreachable(write_position(game, each))
        outcome, moves = _judge(oracle, position)
        answer = Answer(
            name_of(game),
            write_position(game, position),
            position.to_move,
            moves=[_move_answer(game, position, move) for move in moves],
            _rules=game,
            lead=position.lead,
            _knows_score=knows_score(game, position),
            **vars(counting_lead(outcome, position.lead)),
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
    outcome = counting_lead(judged.outcome, position.lead)
    return MoveAnswer(move.name, text, best=judged.best, throw=move.throw, **vars(outcome))


def _best_line(oracle: Oracle, position: Position) -> Iterator[MoveAnswer]:
    """To the end, or until endless play repeats. Chance always gives its likeliest throw."""
    game = oracle.game
    throw = max(game.throws, key=game.throws.__getitem__, default=None)
    seen: set[Position] = set()
    while position not in seen:
        outcome, moves = _judge(oracle, position)
        is_endless = oracle.valuation.is_endless(outcome)
        if not moves or (is_endless and len(seen) == _LONGEST_ENDLESS_LINE):
            break
        seen.add(position)
        best = next(each for each in moves if each.move.throw == throw)
        yield _move_answer(game, position, best)
        position = after(game, position, best.move)


def refuse_if_plainly_unreachable(game: Game, position: Position) -> None:
    near_start = NearStart(game, uses_symmetries=not has_unproved_symmetry(game))
    if near_start.rules_out(address_of(game, position.state, reduced=False)):
        raise unreachable(write_position(game, position))
