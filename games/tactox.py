"""Tactox."""

from collections.abc import Iterator

from games.kit.filling import FillingGame
from games.kit.game import WIN, Value
from games.kit.grid import bits
from games.text.appearance import Appearance
from games.text.gestures import run_ends


class Tactox(FillingGame):
    """Take turns to mark an unbroken run of one or more empty cells in one row or one column.

    Whoever marks the last cell loses.
    """

    title = "Tactox"
    notation = FillingGame.notation + " A move is one cell, a1, or the two ends of a run, a1-c1."
    appearance = Appearance("grid", "counters", run_ends, joint="-")

    def __init__(self, rows: int = 4, cols: int = 4) -> None:
        super().__init__(rows, cols)
        runs = (
            sum(cells[first : last + 1])
            for cells in self.grid.straights()
            for first in range(len(cells))
            for last in range(first, len(cells))
        )
        self.runs = tuple(dict.fromkeys(runs))

    def moves(self, state: int) -> Iterator[int]:
        for run in self.runs:
            if not state & run:
                yield state | run

    def ending(self, state: int) -> Value | None:
        return WIN if state == self.grid.full else None

    def move_name(self, state: int, child: int) -> str:
        first, *others = map(self.grid.name, bits(state ^ child))
        return f"{first}-{others[-1]}" if others else first
