"""Quox."""

from collections.abc import Iterator

from games.kit.filling import FillingGame
from games.kit.game import LOSS, Value
from games.kit.grid import bits
from games.kit.limits import require_range
from games.text.appearance import Appearance
from games.text.gestures import any_cells

_LONGEST_QUOX_SIDE = 10  # a side of n cells gives 2**n moves


class Quox(FillingGame):
    """Take turns to mark one or more empty cells of one row or one column, adjacent or not.

    Whoever marks the last cell wins.
    """

    title = "Quox"
    notation = FillingGame.notation + " A move is its cells joined by +, as in a1+c1."
    appearance = Appearance("grid", "counters", any_cells)

    def __init__(self, rows: int = 3, cols: int = 3) -> None:
        require_range("rows", rows, 1, _LONGEST_QUOX_SIDE)
        require_range("cols", cols, 1, _LONGEST_QUOX_SIDE)
        super().__init__(rows, cols)
        self.straights = tuple(map(sum, self.grid.straights()))

    def moves(self, state: int) -> Iterator[int]:
        for cell in bits(self.grid.full ^ state):
            yield state | cell
        for straight in self.straights:
            empty = straight & ~state
            chosen = empty
            while chosen:
                if chosen.bit_count() > 1:
                    yield state | chosen
                chosen = chosen - 1 & empty

    def ending(self, state: int) -> Value | None:
        return LOSS if state == self.grid.full else None

    def move_name(self, state: int, child: int) -> str:
        return "+".join(map(self.grid.name, bits(state ^ child)))
