"""What a query returns."""

from dataclasses import dataclass, field
from typing import Any

from games.kit.game import Game
from solver.model.results import HIDDEN, OPTIONAL, Chances, Result
from solver.present.wording import VERBS


@dataclass(frozen=True)
class MoveAnswer(Result):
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
class Answer(Result):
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
        return verdict(self.to_move, self.value, self.remoteness, self.chances)

    def _records(self) -> list[dict[str, Any]]:
        return [move.to_dict() for move in self.moves]

    def _columns(self) -> list[str]:
        return ["move", "position", "value", "remoteness", "best"]

    def _repr_html_(self) -> str:
        from solver.present.answer_html import answer_html

        return answer_html(self, self._rules)


def verdict(mover: str, value: str | None, remoteness: int | None, chances: Chances | None) -> str:
    """An outcome in words, such as "X to move wins in 10 plies"."""
    if remoteness == 0:
        if value == "draw":
            return "The game is over: a draw"
        ended = "won" if value == "win" else f"lost, and {winner(mover, value)} has won"
        return f"The game is over: {mover} to move has {ended}"
    if value is None:
        return f"{mover} to move has these chances: {chances}"
    verb = VERBS[value]
    if remoteness is not None:
        return f"{mover} to move {verb} in {plies(remoteness)}"
    how = f"whatever is thrown: {chances}" if chances else "by endless play"
    return f"{mover} to move {verb} {how}"


def plies(count: int) -> str:
    return f"{count:,} {'ply' if count == 1 else 'plies'}"


def winner(mover: str, value: str | None) -> str:
    """Of a position that is won or lost."""
    return mover if value == "win" else "XO".replace(mover, "")


def ending_sentence(mover: str, value: str | None) -> str:
    return "The game is drawn" if value == "draw" else f"{winner(mover, value)} has won"


def is_mistake(answer: Answer, move: MoveAnswer) -> bool:
    """Whether a move throws away the value, or some of the chances. A slower win does not."""
    return not move.best if answer.chances else move.value != answer.value
