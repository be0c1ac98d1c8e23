"""Oddswins.

A state holds counts and not bitboards, so that the strip can be long. It is
`crosses << 17 | noughts << 1 | turn`, where turn is 1 if O moves.
"""

from collections.abc import Iterator

from games.kit.appearance import Appearance, furthest_cell
from games.kit.errors import STRIP_CELLS, PositionError, UsageError, require_range
from games.kit.game import LOSS, WIN, Game, Value
from games.kit.notation import EMPTY, read_board_and_mover

_MOST_PER_TURN = 3
_COUNT_BITS = 16
_COUNT_MASK = (1 << _COUNT_BITS) - 1


class Oddswins(Game):
    """X works from the left end of a strip and O from the right. X goes first.

    On your turn, mark the next 1, 2 or 3 cells from your own end. When the strip is full,
    whoever has an odd number of marks wins.
    """

    title = "Oddswins"
    notation = (
        "A position is the strip, with . for an empty cell, then a space and the player to move. "
        "A move is the number of cells marked: 1, 2 or 3."
    )
    appearance = Appearance("strip", "marks", furthest_cell)
    run_time = ("cells",)

    def __init__(self, cells: int = 13) -> None:
        require_range("cells", cells, 1, STRIP_CELLS)
        if cells % 2 == 0:
            raise UsageError(f"cells must be odd, so that one player ends odd; {cells} is even.")
        self.cells = cells

    def start(self) -> int:
        return 0

    def _counts(self, state: int) -> tuple[int, int]:
        return state >> _COUNT_BITS + 1, state >> 1 & _COUNT_MASK

    def tier(self, state: int) -> int:
        crosses, noughts = self._counts(state)
        return crosses + noughts

    def moves(self, state: int) -> Iterator[int]:
        one_mark = 2 if state & 1 else 2 << _COUNT_BITS
        for marks in range(1, min(_MOST_PER_TURN, self.cells - self.tier(state)) + 1):
            yield (state ^ 1) + marks * one_mark

    def ending(self, state: int) -> Value | None:
        crosses, noughts = self._counts(state)
        if crosses + noughts < self.cells:
            return None
        mine = noughts if state & 1 else crosses
        return WIN if mine % 2 else LOSS

    def mover(self, state: int) -> str:
        return "XO"[state & 1]

    def format(self, state: int) -> str:
        crosses, noughts = self._counts(state)
        strip = ("X" * crosses).ljust(self.cells - noughts, EMPTY) + "O" * noughts
        return f"{strip} {self.mover(state)}"

    def parse(self, text: str) -> int:
        strip, mover = read_board_and_mover(text, 1, self.cells)
        if strip.lstrip("X").rstrip("O").strip(EMPTY):
            raise PositionError("X's marks must run from the left end, and O's from the right.")
        return (strip.count("X") << _COUNT_BITS | strip.count("O")) << 1 | (mover == "O")

    def move_name(self, state: int, child: int) -> str:
        return str(self.tier(child) - self.tier(state))
