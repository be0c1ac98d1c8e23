"""The games of making a line: Noughts and Crosses, Wildox and Diox."""

from collections.abc import Iterator
from typing import ClassVar

from games.appearance import Appearance
from games.game import DRAW, LOSS, Value
from games.grid import Grid, bits
from games.notation import played_past_a_line
from games.placing import PlacingGame


class _LineGame(PlacingGame):
    def __init__(self, rows: int = 3, cols: int = 3, line: int = 3) -> None:
        self.grid = Grid(rows, cols)
        self.lines = self.grid.lines(line)

    def ending(self, state: int) -> Value | None:
        crosses, noughts = self.marks(state)
        if self.lines.within(crosses) or self.lines.within(noughts):
            return LOSS  # play stops at the first line, so the opponent has just made it
        return None if self.empty(state) else DRAW


class TicTacToe(_LineGame):
    """Take turns to put your own mark in an empty cell, X first.

    Whoever makes a line of {line} of their marks, along a row, a column or any diagonal, wins. A
    full board with no line is a draw.
    """

    title = "Noughts and Crosses"

    def moves(self, state: int) -> Iterator[int]:
        for cell in bits(self.empty(state)):
            yield self.place(state, cell)

    def symmetries(self, state: int) -> Iterator[int]:
        yield from self.grid.images(state)

    def parse(self, text: str) -> int:
        state = super().parse(text)
        if self.lines.within(self.sides(state)[0]):
            raise played_past_a_line()
        return state


class _EitherMarkGame(_LineGame):
    notation = PlacingGame.notation + " The mark follows the cell, as in b2X."

    def symmetries(self, state: int) -> Iterator[int]:
        for image in self.grid.images(state):
            crosses, noughts = self.marks(image)
            yield image
            yield noughts | crosses << self.grid.cells

    def parse(self, text: str) -> int:
        crosses, noughts = self.grid.read(text)
        return crosses | noughts << self.grid.cells

    def move_name(self, state: int, child: int) -> str:
        crosses, noughts = self.marks(state ^ child)
        return self.grid.name(crosses | noughts) + ("X" if crosses else "O")


class Wildox(_EitherMarkGame):
    """Take turns to put an X or an O, whichever you like, in an empty cell.

    Whoever makes a line of {line} of either mark, along a row, a column or any diagonal, wins. A
    full board with no line is a draw.
    """

    title = "Wildox"

    def __init__(self, rows: int = 4, cols: int = 4, line: int = 3) -> None:
        super().__init__(rows, cols, line)

    def moves(self, state: int) -> Iterator[int]:
        for cell in bits(self.empty(state)):
            yield state | cell
            yield state | cell << self.grid.cells


class Diox(_EitherMarkGame):
    """On your turn, throw a die. If it is even, put an X in an empty cell; if odd, an O.

    Whoever makes a line of {line} of either mark, along a row, a column or any diagonal, wins. A
    full board with no line is a draw. Best play maximises the chance of winning less the chance
    of losing, and then the chance of winning.
    """

    title = "Diox"
    throws: ClassVar = {"X": 3, "O": 3}
    appearance = Appearance(die={"X": (2, 4, 6), "O": (1, 3, 5)})

    def moves_after(self, state: int, throw: int) -> Iterator[int]:
        for cell in bits(self.empty(state)):
            yield state | cell << self.grid.cells * throw
