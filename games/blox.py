"""Blox. A state is `noughts << cells | crosses`."""

from collections.abc import Iterator

from games.kit.game import LOSS, Value
from games.kit.grid import bits, grid_without
from games.kit.options import HouseCells
from games.kit.placing import PlacingGame


class Blox(PlacingGame):
    """Take turns to put your own mark in an empty cell, X first.

    The cell must not share an edge with a cell that holds the same mark. A player who has no
    move loses.
    """

    title = "Blox"

    def __init__(self, rows: int = 4, cols: int = 4, *, blocked: HouseCells = "") -> None:
        self.grid = grid_without(blocked, rows, cols)

    def _open_cells(self, state: int) -> int:
        mine, _ = self.sides(state)
        return self.empty(state) & ~self.grid.beside(mine)

    def moves(self, state: int) -> Iterator[int]:
        for cell in bits(self._open_cells(state)):
            yield self.place(state, cell)

    def ending(self, state: int) -> Value | None:
        return None if self._open_cells(state) else LOSS

    def symmetries(self, state: int) -> Iterator[int]:
        yield from self.grid.images(state)
