"""What a query returns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Any, TypeVar

from games.kit.appearance import Board, Turn, appearance_of, board_in
from games.kit.errors import BOARD_SIDE
from games.kit.game import Game, Value
from games.kit.notation import EMPTY
from solver.io.report import COLOURS, ink
from solver.results import HIDDEN, OPTIONAL, Chances, Outcome, ValuedResult
from solver.values import abbreviate, describe, valuation_behind
from solver.values.margin import by_how_much

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class MoveAnswer(ValuedResult):
    """A move. Its value is for the player who makes it, and its remoteness counts it."""

    move: str
    #: Where it leads.
    position: str
    value: str | None
    remoteness: int | None
    #: In a game of chance, best among the moves of its throw.
    best: bool
    throw: str | None = field(default=None, metadata=OPTIONAL)
    chances: Chances | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Answer(ValuedResult):
    """A position's value for the player to move, and its moves, best first."""

    game: str
    position: str
    to_move: str
    value: str | None
    remoteness: int | None
    moves: list[MoveAnswer]
    _rules: Game = field(repr=False, compare=False, metadata=HIDDEN)
    chances: Chances | None = field(default=None, metadata=OPTIONAL)
    #: Best moves to the end, if asked for, and the position after each.
    line: list[str] | None = field(default=None, metadata=OPTIONAL)
    line_positions: list[str] | None = field(default=None, metadata=OPTIONAL)
    #: In a scored game, the mover's lead from the moves that were played to get here.
    lead: int | None = field(default=None, kw_only=True, metadata=OPTIONAL)
    #: False in a scored game if points may have been scored before the position that was given.
    _knows_score: bool = field(default=True, kw_only=True, repr=False, metadata=HIDDEN)

    def __str__(self) -> str:
        whole = overall(self)
        mover, value = self.to_move, self.value
        counted = "" if self._knows_score else scope_of_points(self.lead)
        if self.remoteness != 0:
            verdict = valuation_behind(self).verdict(whole)
            return f"{mover} to move {verdict}{_so_far(self.lead)}{counted}"
        if value == "draw":
            return f"The game is over: a draw{counted}"
        ended = "won" if value == "win" else f"lost, and {winner(mover, value)} has won"
        return f"The game is over: {mover} to move has {ended}{by_how_much(whole.margin)}{counted}"

    def _records(self) -> list[dict[str, Any]]:
        return [move.to_dict() for move in self.moves]

    def _columns(self) -> list[str]:
        added = valuation_behind(self).result_fields
        return ["move", "position", "value", "remoteness", *added, "best"]

    def _repr_html_(self) -> str:

        return answer_html(overall(self), str(self), self._rules)


_Valued = TypeVar("_Valued", Answer, MoveAnswer)


def counting_lead(outcome: Outcome, lead: int | None) -> Outcome:
    """In a scored game, the value is the sign of lead plus margin. The margin stays as it is."""
    if not lead or outcome.margin is None:
        return outcome
    return replace(outcome, value=str(Value.of_margin(lead + outcome.margin)))


def overall(answer: Answer) -> Answer:
    """As players want to hear it: every margin counts the lead so far."""
    lead = answer.lead or 0
    if not lead:
        return answer

    def with_lead(valued: _Valued) -> _Valued:
        return replace(valued, margin=lead + (valued.margin or 0))

    return replace(with_lead(answer), moves=list(map(with_lead, answer.moves)), lead=None)


def scope_of_points(lead: int | None) -> str:
    """The words that end a verdict where earlier points are not known."""
    counted = " from here on" if lead is None else ", counting from the position given"
    return f"{counted} (earlier points are not known)"


def _so_far(lead: int | None) -> str:
    return f", from {abs(lead):,} {'ahead' if lead > 0 else 'behind'} now" if lead else ""


def winner(mover: str, value: str | None) -> str:
    """Of a position that is won or lost."""
    return mover if value == "win" else "XO".replace(mover, "")


def ending_sentence(mover: str, value: str | None, margin: int | None = None) -> str:
    if value == "draw":
        return "The game is drawn"
    return f"{winner(mover, value)} has won{by_how_much(margin)}"


def mistake(answer: Answer, move: MoveAnswer) -> str | None:
    """What a move throws away, if anything."""
    return valuation_behind(answer).mistake(answer, move, move.best)


# MERGED
# An answer in a notebook: the board, with each move's value on the cell where it is played.


_CELL = "width:44px;height:44px;padding:0;border:1px solid #888;text-align:center"
_MOVE = "display:inline-block;margin:2px;padding:1px 6px;border-radius:4px"
_MOVES_SHOWN = 40


def answer_html(answer: Answer, verdict: str, game: Game) -> str:
    board = board_in(answer.position)
    moves = [
        f'<span style="{_MOVE};{_look(move)}">{escape(_describe(move))}</span>'
        for move in answer.moves[:_MOVES_SHOWN]
    ]
    if (more := len(answer.moves) - _MOVES_SHOWN) > 0:
        moves.append(f"and {more} more")
    line = f"<p>Best line: {escape(' '.join(answer.line))}</p>" if answer.line else ""
    return (
        f"<div><p>{escape(answer.game)} <code>{escape(answer.position)}</code></p>"
        f"{_grid(board, _best_by_cell(answer, game, board))}"
        f"<p><b>{escape(verdict)}.</b></p><p>{' '.join(moves)}</p>{line}</div>"
    )


def _best_by_cell(answer: Answer, game: Game, board: Board) -> dict[int, MoveAnswer]:
    best: dict[int, MoveAnswer] = {}
    for move in sorted(answer.moves, key=lambda move: not move.best):
        turn = Turn(move.move, answer.to_move, board, board_in(move.position))
        for cell in appearance_of(game).gesture(turn).last_cells():
            best.setdefault(cell, move)
    return best


def _grid(board: Board, best: dict[int, MoveAnswer]) -> str:
    if not board.cells:
        return ""
    cells = [_cell(mark, best.get(index)) for index, mark in enumerate(board.cells)]
    width = min(board.cols, BOARD_SIDE)  # a long strip wraps
    rows = ("".join(cells[first : first + width]) for first in range(0, len(cells), width))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table style="border-collapse:collapse;table-layout:fixed;margin:0">{body}</table>'


def _cell(mark: str, move: MoveAnswer | None) -> str:
    piece = "" if mark == EMPTY else f'<div style="font-size:20px">{escape(mark)}</div>'
    if move is None:
        return f'<td style="{_CELL};background:#fff;color:black">{piece}</td>'
    style = f"{_CELL};{_look(move)}"
    return f'<td style="{style}" title="{escape(_describe(move))}">{piece}{abbreviate(move)}</td>'


def _look(move: MoveAnswer) -> str:
    emphasis = ";font-weight:bold;text-decoration:underline" if move.best else ""
    return f"background:{COLOURS[move.value]};color:{ink(move.value)}{emphasis}"


def _describe(move: MoveAnswer) -> str:
    return f"{move.move}: {describe(move)}{' (best)' if move.best else ''}"
