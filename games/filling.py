"""Quox and Tactox. Whose mark fills a cell makes no difference, so a state is the filled cells."""

from collections.abc import Iterator

from games.appearance import Appearance
from games.game import LOSS, WIN, Game, Value
from games.gestures import any_cells, run_ends
from games.grid import Grid, bits
from games.limits import require_range

_BOARD_NOTATION = (
    "A position is the board's rows from the top, with / between them, . for an empty cell and "
    "X or O for a filled one; then a space and the player to move. Cell a1 is top left. "
)
_LONGEST_QUOX_SIDE = 10  # a side of n cells gives 2**n moves


class _FillingGame(Game):
    def __init__(self, rows: int, cols: int) -> None:
        self.grid = Grid(rows, cols, layers=1)

    def start(self) -> int:
        return 0

    def tier(self, state: int) -> int:
        return state.bit_count()

    def symmetries(self, state: int) -> Iterator[int]:
        yield from self.grid.images(state)

    def format(self, state: int) -> str:
        return self.grid.write(X=state)

    def parse(self, text: str) -> int:
        return sum(self.grid.read(text))


class Quox(_FillingGame):
    """Take turns to mark one or more empty cells of one row or one column, adjacent or not.

    Whoever marks the last cell wins.
    """

    title = "Quox"
    notation = _BOARD_NOTATION + "A move is its cells joined by +, as in a1+c1."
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


class Tactox(_FillingGame):
    """Take turns to mark an unbroken run of one or more empty cells in one row or one column.

    Whoever marks the last cell loses.
    """

    title = "Tactox"
    notation = _BOARD_NOTATION + "A move is one cell, a1, or the two ends of a run, a1-c1."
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
