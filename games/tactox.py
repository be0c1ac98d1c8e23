"""Tactox. A state is the bitboard of the marked cells."""

from functools import cached_property
from typing import Any

from games.kit.appearance import Appearance, run_ends
from games.kit.filling import POSITION_NOTATION, FillingGame, SourceOfMasks
from games.kit.grid import bits, grid_without
from games.kit.options import HouseCells


class Tactox(FillingGame):
    """Take turns to mark an unbroken run of one or more empty cells in one row or one column.

    Whoever marks the last cell loses.
    """

    title = "Tactox"
    notation = POSITION_NOTATION + " A move is one cell, a1, or the two ends of a run, a1-c1."
    appearance = Appearance("grid", "counters", run_ends, joint="-")
    last_move_loses = True
    runs: Any = SourceOfMasks()

    def __init__(self, rows: int = 4, cols: int = 4, *, blocked: HouseCells = "") -> None:
        self.grid = grid_without(blocked, rows, cols, layers=1)
        runs = (
            sum(cells[first : last + 1])
            for cells in self.grid.straights()
            for first in range(len(cells))
            for last in range(first, len(cells))
        )
        self.runs = tuple(dict.fromkeys(run for run in runs if run & self.grid.full == run))

    @cached_property
    def masks(self) -> list[int]:  # type: ignore[override]
        """Lists the runs when they are first needed, so that a subclass may change `runs`."""
        return list(self.runs)

    def move_name(self, state: int, child: int) -> str:
        first, *others = map(self.grid.name, bits(state ^ child))
        return f"{first}-{others[-1]}" if others else first
