"""The value of a position and of each of its moves, by the plain rules and a table."""

import dataclasses
import itertools
from collections.abc import Iterable
from fractions import Fraction

from games.kit.errors import UsageError, quoted
from games.kit.game import Game, Move, result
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
from solver.model.results import Chances, Outcome
from solver.pipeline.notices import first_notice
from solver.pipeline.solving import open_table, table_below
from solver.pipeline.table import Address, Table, address_of, find, outcome_at, unreachable
from solver.present.answer import Answer, MoveAnswer
from solver.runtime.progress import QUIET, Progress
from solver.store.places import Folder

_OPPOSITE = {"win": "loss", "draw": "draw", "loss": "win", None: None}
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
        from solver.checking import quick_check

        quick_check(rules)  # the fault may lie with the rules, not the question
        raise
    if from_here:
        with users_code():
            refuse_if_plainly_unreachable(rules, first)
        with table_below(rules, last.state, progress) as table:
            return _answer(table, last, last, line)
    with open_table(rules, tables=tables, solve=solve, progress=progress) as table:
        return _answer(table, first, last, line)


def query_table(
    table: Table,
    position: str | Position | None = None,
    *,
    moves: str | Iterable[str] = (),
    line: bool = False,
) -> Answer:
    """The same as `query`, from a table that is already open."""
    return _answer(table, *read_question(table.game, position, moves), line)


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


def _answer(table: Table, first: Position, position: Position, line: bool) -> Answer:
    game = table.game
    with users_code():
        _look_up(table, first)  # moves can lead from a position that cannot be to one that can
        outcome = _look_up(table, position)
        moves = [answer for _, answer in _judge_moves(table, position, outcome)]
        answer = Answer(
            name_of(game),
            write_position(game, position),
            position.to_move,
            outcome.value,
            outcome.remoteness,
            moves,
            game,
            outcome.chances,
        )
        if not line:
            return answer
        steps = _best_line(table, position)
    return dataclasses.replace(
        answer, line=[s.move for s in steps], line_positions=[s.position for s in steps]
    )


def _look_up(table: Table, position: Position) -> Outcome:
    found, rows = find(table, [address_of(table.game, position.state)])
    if not found[0]:
        raise unreachable(write_position(table.game, position))
    return outcome_at(rows, 0)


def _judge_moves(
    table: Table, position: Position, outcome: Outcome
) -> list[tuple[Move, MoveAnswer]]:
    """Every move, best first, and throw by throw in a game of chance."""
    game = table.game
    moves = legal_moves(game, position.state)
    found, rows = find(table, [Address(game.tier(m.state), game.canonical(m.state)) for m in moves])
    outcomes = [_before(outcome_at(rows, index)) for index in range(len(moves))]
    if not found.all() or not _follows(outcome, outcomes):
        raise table.reader.fault(
            f"The table in {table.folder} disagrees with the rules at "
            f"{quoted(write_position(game, position))}. If the game is your own, test it with "
            "`solvox check` first."
        )
    judged = []
    for throw in game.throws or [None]:
        offered = [(m, o) for m, o in zip(moves, outcomes, strict=True) if m.throw == throw]
        offered.sort(key=lambda pair: _badness(pair[1]))
        for move, each in offered:
            text = write_position(game, after(game, position, move))
            best = _badness(each) == _badness(offered[0][1])
            said = MoveAnswer(
                move.name, text, each.value, each.remoteness, best, throw, each.chances
            )
            judged.append((move, said))
    return judged


def _before(outcome: Outcome) -> Outcome:
    """A position's outcome, as that of the move that led to it."""
    chances = outcome.chances
    return Outcome(
        _OPPOSITE[outcome.value],
        None if outcome.remoteness is None else outcome.remoteness + 1,
        chances and Chances(chances.loss, chances.draw, chances.win),
    )


def _badness(move: Outcome) -> tuple[Fraction | int, Fraction | int]:
    if move.chances:
        return move.chances.loss - move.chances.win, -move.chances.win
    if move.remoteness is None:
        return 2, 0  # an endless draw comes after the draws that end
    if move.value == "loss":
        return 3, -move.remoteness
    return move.value == "draw", move.remoteness


def _follows(outcome: Outcome, moves: list[Outcome]) -> bool:
    if not moves:
        return outcome.remoteness == 0
    return outcome.chances is not None or min(moves, key=_badness) == outcome


def _best_line(table: Table, position: Position) -> list[MoveAnswer]:
    """To the end, or until endless play repeats. Chance always gives its likeliest throw."""
    game = table.game
    throw = max(game.throws, key=game.throws.__getitem__, default=None)
    line: list[MoveAnswer] = []
    seen = set()
    while position not in seen:
        seen.add(position)
        outcome = _look_up(table, position)
        is_endless = outcome.remoteness is None and not game.throws
        if outcome.remoteness == 0 or (is_endless and len(line) == _LONGEST_ENDLESS_LINE):
            break
        move, answer = next(
            m for m in _judge_moves(table, position, outcome) if m[0].throw == throw
        )
        line.append(answer)
        position = after(game, position, move)
    return line


def refuse_if_plainly_unreachable(game: Game, position: Position) -> None:
    """With no table, a short search from the start is all that can tell."""
    target = address_of(game, position.state)
    states = [game.canonical(game.start())]
    seen = set(states)
    children = (c for s in states if not result(game, s) for c in game.moves(s))
    for count in itertools.count():
        if target.key in seen or count > _MOVES_SEARCHED:
            return
        if (child := next(children, None)) is None:
            raise unreachable(write_position(game, position))
        if game.tier(child) <= target.tier and (key := game.canonical(child)) not in seen:
            seen.add(key)
            states.append(key)
