"""What a query returns."""

from dataclasses import dataclass, field
from typing import Any

from games.kit.game import Game
from solver.model.results import HIDDEN, OPTIONAL, Chances, ValuedResult
from solver.model.valuations import valuation_behind
from solver.present.answer_html import answer_html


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

    def __str__(self) -> str:
        mover, value = self.to_move, self.value
        if self.remoteness != 0:
            return f"{mover} to move {valuation_behind(self).verdict(self)}"
        if value == "draw":
            return "The game is over: a draw"
        ended = "won" if value == "win" else f"lost, and {winner(mover, value)} has won"
        return f"The game is over: {mover} to move has {ended}"

    def _records(self) -> list[dict[str, Any]]:
        return [move.to_dict() for move in self.moves]

    def _columns(self) -> list[str]:
        return ["move", "position", "value", "remoteness", "best"]

    def _repr_html_(self) -> str:
        return answer_html(self, self._rules)


def winner(mover: str, value: str | None) -> str:
    """Of a position that is won or lost."""
    return mover if value == "win" else "XO".replace(mover, "")


def ending_sentence(mover: str, value: str | None) -> str:
    return "The game is drawn" if value == "draw" else f"{winner(mover, value)} has won"


def mistake(answer: Answer, move: MoveAnswer) -> str | None:
    """What a move throws away, if anything."""
    return valuation_behind(answer).mistake(answer, move, move.best)
