"""Wildox. A state is `noughts << cells | crosses`."""

from collections.abc import Iterator

from games.kit.grid import bits
from games.kit.options import HouseCells
from games.kit.placing import EitherMarkGame


class Wildox(EitherMarkGame):
    """Take turns to put an X or an O, whichever you like, in an empty cell.

    Whoever makes a line of {line} of either mark, along a row, a column or any diagonal, wins. A
    full board with no line is a draw.
    """

    title = "Wildox"

    def __init__(
        self, rows: int = 4, cols: int = 4, line: int = 3, *, blocked: HouseCells = ""
    ) -> None:
        super().__init__(rows, cols, line, blocked=blocked)

    def moves(self, state: int) -> Iterator[int]:
        for cell in bits(self.empty(state)):
            yield state | cell
            yield state | cell << self.grid.cells
