"""What `review` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from solver.model.results import HIDDEN, Result
from solver.present.report import Report, Section, Sheet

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
        unit = ", in points from here on" * isinstance(self.moves[0].before, int)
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
    more = len(move.best) - _BEST_SHOWN
    names = " ".join(move.best[:_BEST_SHOWN]) + f" and {more:,} more" * (more > 0)
    return f"{move._lapse}; best: {names}" if move.mistake else ""
