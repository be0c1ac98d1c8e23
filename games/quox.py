"""Quox. A state is the bitboard of the marked cells."""

from functools import cached_property
from typing import Any

from games.kit.appearance import Appearance, any_cells
from games.kit.errors import require_range
from games.kit.filling import POSITION_NOTATION, FillingGame, SourceOfMasks
from games.kit.grid import bits, grid_without
from games.kit.options import HouseCells

_LONGEST_SIDE = 10  # a side of n cells gives 2**n moves


class Quox(FillingGame):
    """Take turns to mark one or more empty cells of one row or one column, adjacent or not.

    Whoever marks the last cell wins.
    """

    title = "Quox"
    notation = POSITION_NOTATION + " A move is its cells joined by +, as in a1+c1."
    appearance = Appearance("grid", "counters", any_cells)
    straights: Any = SourceOfMasks()

    def __init__(self, rows: int = 3, cols: int = 3, *, blocked: HouseCells = "") -> None:
        require_range("rows", rows, 1, _LONGEST_SIDE)
        require_range("cols", cols, 1, _LONGEST_SIDE)
        self.grid = grid_without(blocked, rows, cols, layers=1)
        self.straights = tuple(sum(cells) & self.grid.full for cells in self.grid.straights())

    @cached_property
    def masks(self) -> list[int]:  # type: ignore[override]
        """Lists every set of cells within a row or column. A subclass may change `straights`."""
        masks = list(bits(self.grid.full))
        for straight in self.straights:
            chosen = straight
            while chosen:
                masks.append(chosen)
                chosen = chosen - 1 & straight
        return list(dict.fromkeys(masks))
