"""Connect Four as a user might write it, to time rules that solvox has never seen.

A column takes `rows + 1` bits. A state is the mover's pieces, plus one bit just above each pile.
"""

from collections.abc import Iterator

from games import DRAW, LOSS, Game, Value


class UsersConnectFour(Game):
    """Drop a piece into a column. Four in a line wins, and a full board is a draw."""

    def __init__(self, cols: int = 6, rows: int = 4) -> None:
        self.cols, self.rows, self.height = cols, rows, rows + 1
        self.bottom = sum(1 << col * self.height for col in range(cols))
        self.board = self.bottom * ((1 << rows) - 1)

    def start(self) -> int:
        return self.bottom

    def occupied(self, state: int) -> int:
        cells = 0
        for _ in range(self.rows):
            cells = (state | cells) >> 1 & self.board
        return cells

    def moves(self, state: int) -> Iterator[int]:
        occupied = self.occupied(state)
        theirs = occupied & ~state
        for col in range(self.cols):
            column = ((1 << self.rows) - 1) << col * self.height
            cell = (occupied + self.bottom) & column
            if cell:
                yield theirs + (occupied | cell) + self.bottom

    def ending(self, state: int) -> Value | None:
        occupied = self.occupied(state)
        theirs = occupied & ~state
        for step in 1, self.height - 1, self.height, self.height + 1:
            pairs = theirs & theirs >> step
            if pairs & pairs >> 2 * step:
                return LOSS
        return DRAW if occupied == self.board else None

    def tier(self, state: int) -> int:
        return self.occupied(state).bit_count()

    def symmetries(self, state: int) -> Iterator[int]:
        mirrored = 0
        for col in range(self.cols):
            column = state >> col * self.height & (1 << self.height) - 1
            mirrored |= column << (self.cols - 1 - col) * self.height
        yield mirrored
