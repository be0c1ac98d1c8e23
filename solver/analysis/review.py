"""`solvox review`: judges the record of a game, move by move."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from games.kit.errors import UsageError
from games.text.position import follow_moves, legal_moves, start_position, write_position
from solver.analysis import first_few
from solver.analysis.query import Answer
from solver.io.report import Report, Section, Sheet
from solver.loading.spec import GameLike, load_game, name_of
from solver.loading.user_files import users_code
from solver.oracle import Judgement, Oracle, judge
from solver.results import HIDDEN, Result
from solver.runtime.progress import QUIET, Progress
from solver.tables.folders import Folder
from solver.tables.solving import open_stored

_BEST_SHOWN = 6


@dataclass(frozen=True)
class ReviewedMove(Result):
    move: str
    player: str
    #: For that player: "win", "draw" or "loss"; in a scored game, the margin; and in a game of
    #: chance, P(win) - P(loss) once the throw is known.
    before: str | int | float
    after: str | int | float
    mistake: bool
    best: list[str]
    #: What a mistake cost, in words.
    _lapse: str | None = field(default=None, repr=False, metadata=HIDDEN)


@dataclass(frozen=True, repr=False)
class Review(Report, Result):
    """A record, judged move by move."""

    game: str
    moves: list[ReviewedMove]
    #: The last position's value, in words.
    _ending: str = field(metadata=HIDDEN)

    def _records(self) -> list[dict[str, Any]]:
        return [move.to_dict() | {"best": " ".join(move.best)} for move in self.moves]

    def _sections(self) -> Iterator[Section]:
        unit = ", in points from here on" if isinstance(self.moves[0].before, int) else ""
        yield f"{self.game}, for the player who moves{unit}:"
        rows = [
            [ply, each.player, each.move, _text(each.before), _text(each.after), _advice(each)]
            for ply, each in enumerate(self.moves, 1)
        ]
        yield Sheet(["ply", "player", "move", "before", "after", "mistake"], rows)
        yield f"{self._turning_point()} {self._ending}."

    def _turning_point(self) -> str:
        mistakes = [(ply, move) for ply, move in enumerate(self.moves, 1) if move.mistake]
        if not mistakes:
            return "Neither player made a mistake."
        if not isinstance(self.moves[0].before, str):
            ply, move = max(mistakes, key=lambda m: float(m[1].before) - float(m[1].after))
            return f"The costliest mistake was {move.player}'s {move.move} at ply {ply}."
        ply, move = mistakes[-1]
        result = "lost the game" if move.after == "loss" else "let the win slip"
        return f"{move.player} {result} with {move.move} at ply {ply}."


def _text(worth: str | int | float) -> str:
    if isinstance(worth, str):
        return worth
    return f"{worth:+,}" if isinstance(worth, int) else f"{worth:+.4f}"


def _advice(move: ReviewedMove) -> str:
    return f"{move._lapse}; best: {first_few(move.best, _BEST_SHOWN)}" if move.mistake else ""


def review(
    game: GameLike,
    moves: str | Iterable[str],
    *,
    tables: Folder | None = None,
    solve: bool = True,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Review:
    """Gives each move of a record the value before and after it, and the best moves there.

    >>> [each.mistake for each in solver.review("tictactoe", "b2 b1 a1").moves]
    [False, True, False]
    """
    loaded = load_game(game)
    with users_code():  # the record is read first, so that a mistake is reported without a solve
        start = start_position(loaded)
        record = list(follow_moves(loaded, start, moves))
    if not record:
        raise UsageError("The record has no moves. Give them in order, with spaces between them.")
    table = open_stored(loaded, tables, solve, progress, trust_symmetries=trust_symmetries)
    positions = [start, *(position for _, position in record)]
    states, last = [position.state for position in positions], positions[-1]
    with users_code():
        *turns, end = judge(table, states, [legal_moves(loaded, state) for state in states])
        text = write_position(loaded, last)
    reviewed = [
        _reviewed(table, name, position.to_move, turn)
        for (name, _), position, turn in zip(record, positions, turns, strict=False)
    ]
    name, outcome = name_of(loaded), vars(table.valuation.with_lead(end.outcome, last.lead))
    reached = Answer(name, text, last.to_move, moves=[], _game=loaded, lead=last.lead, **outcome)
    return Review(name, reviewed, str(reached))


def _reviewed(oracle: Oracle, name: str, player: str, turn: Judgement) -> ReviewedMove:
    """Compares a move with the best. A player cannot choose a throw, so only its moves count."""
    played = next(each for each in turn.moves if each.move.name == name)
    best = [each for each in turn.moves if each.best and each.move.throw == played.move.throw]
    before, after = oracle.valuation.worth(best[0].outcome), oracle.valuation.worth(played.outcome)
    if played.best:  # inexact chances tie within their bound
        after = before
    lapse = oracle.valuation.mistake(best[0].outcome, played.outcome, before == after)
    names = [each.move.name for each in best]
    return ReviewedMove(name, player, before, after, before != after, names, lapse)
