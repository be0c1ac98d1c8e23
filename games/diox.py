"""Diox. A state is `noughts << cells | crosses`."""

from collections.abc import Iterator
from typing import ClassVar

from games.kit.appearance import Appearance
from games.kit.grid import bits
from games.kit.placing import EitherMarkGame


class Diox(EitherMarkGame):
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
