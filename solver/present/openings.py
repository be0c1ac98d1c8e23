"""The openings of several games, on their boards and in a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from games.kit.notation import cell_name
from solver.model.results import OPTIONAL, Chances, ValuedResult
from solver.present.columns import columns_text
from solver.present.report import Drawing, Section, Sheet
from solver.present.wording import abbreviate, describe, legend

_MOVES_NAMED = 8
_LINE_WIDTH = 100
_GAP = "    "


@dataclass(frozen=True)
class Opening(ValuedResult):
    """A first move. Its value is for the first player, and its remoteness counts it."""

    game: str
    move: str
    value: str | None
    remoteness: int | None
    best: bool
    chances: Chances | None = field(default=None, metadata=OPTIONAL)


class OpeningBoard(NamedTuple):
    """One game's start. It has no rows if its notation shows no board."""

    game: str
    #: Each cell's best move that ends there alone, or else its mark.
    rows: list[list[Opening | str]]
    moves: list[Opening]
    #: The same moves, by a label that means one move in every variant.
    labelled: dict[str, Opening]
    #: Whether some moves take several cells at once, and so are on no cell.
    is_partial: bool

    def column_names(self) -> list[str]:
        is_strip = len(self.rows) == 1
        return [str(n + 1) if is_strip else cell_name(0, n)[0] for n in range(len(self.rows[0]))]


def opening_sections(boards: Sequence[OpeningBoard]) -> Iterator[Section]:
    if drawn := [_board_lines(board) for board in boards if board.rows]:
        key = legend(move for board in boards for move in board.moves)
        yield f"The best opening on each cell ({key}; * is best of all):"
        yield Drawing("\n\n".join(_side_by_side(drawn)))
        if any(board.is_partial for board in boards):
            yield "Openings that take several cells are not drawn, but are listed below."
    by_name = [{name: describe(move) for name, move in board.labelled.items()} for board in boards]
    alike: dict[tuple[str | None, ...], list[str]] = {}
    for name in dict.fromkeys(name for moves in by_name for name in moves):
        alike.setdefault(tuple(moves.get(name) for moves in by_name), []).append(name)
    if alike:
        yield "Every opening, for the first player:"
        rows = [[*values, _listed(names)] for values, names in alike.items()]
        yield Sheet([*(board.game for board in boards), "moves"], rows)


def _listed(names: list[str]) -> str:
    more = len(names) - _MOVES_NAMED
    return " ".join(names[:_MOVES_NAMED]) + f" and {more} more" * (more > 0)


def _board_lines(board: OpeningBoard) -> list[str]:
    cells = [
        [cell if isinstance(cell, str) else abbreviate(cell) + "*" * cell.best for cell in row]
        for row in board.rows
    ]
    width = max(len(cell) for row in cells for cell in row)
    rows = [[n, *(cell.ljust(width) for cell in row)] for n, row in enumerate(cells, 1)]
    lines = [board.game, *columns_text([["", *board.column_names()], *rows]).splitlines()]
    return [line.ljust(max(map(len, lines))) for line in lines]


def _side_by_side(boards: list[list[str]]) -> Iterator[str]:
    across = max(1, _LINE_WIDTH // max(len(board[0] + _GAP) for board in boards))
    for first in range(0, len(boards), across):
        some = boards[first : first + across]
        yield "\n".join(
            _GAP.join(part.ljust(len(b[0])) for part, b in zip(line, some, strict=True)).rstrip()
            for line in zip_longest(*some, fillvalue="")
        )
