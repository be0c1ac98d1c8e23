"""Noughts and Crosses. A state is `noughts << cells | crosses`."""

from collections.abc import Iterator

from games.kit.grid import bits
from games.kit.notation import played_past_a_line
from games.kit.placing import LineGame


class TicTacToe(LineGame):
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
