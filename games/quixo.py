"""Quixo. A state is `turn << 2 * cells | noughts << cells | crosses`, with turn 1 if O moves."""

from collections.abc import Iterator

from games.kit.appearance import Appearance, take_and_push
from games.kit.errors import require_range
from games.kit.game import LOSS, WIN, Game, Move, Value
from games.kit.grid import Grid
from games.kit.notation import read_board_and_mover


class Quixo(Game):
    """Take a border tile that is blank or shows your mark, and give it your mark. Push it back in
    from a different end of its row or column, sliding the tiles between. X goes first.

    At the start of your turn, you win if you have a full row, column or long diagonal.
    Otherwise you lose if your opponent has one. Play can loop, and endless play is a draw.
    """

    title = "Quixo"
    notation = (
        "A position is the board's rows from the top, with / between them and . for a blank tile; "
        "then a space and the player to move. A move is the cell that the tile is taken from and "
        "the cell where it is put back, as in a1-d1. Cell a1 is top left."
    )
    appearance = Appearance("grid", "cubes", take_and_push)

    def __init__(self, side: int = 4) -> None:
        require_range("side", side, 2, 11)
        self.grid = Grid(side, side)
        self.lines = self.grid.lines(side)
        self.turn_bit = 1 << 2 * self.grid.cells
        self.pushes = tuple(self._find_pushes())

    def _find_pushes(self) -> Iterator[tuple[int, int, int, int, int]]:
        """Yields each way to take a tile and push it back in.

        A push is five numbers: the cell that is taken, the cell where the tile is put back, the
        cells that slide, and how many bits they shift up and down.
        """
        straights = self.grid.straights()
        border = sum({end for cells in straights for end in (cells[0], cells[-1])})
        for cells in straights:
            step = cells[1].bit_length() - cells[0].bit_length()
            for index, taken in enumerate(cells):
                if taken & border and taken != cells[0]:
                    yield taken, cells[0], sum(cells[:index]), step, 0
                if taken & border and taken != cells[-1]:
                    yield taken, cells[-1], sum(cells[index + 1 :]), 0, step

    def start(self) -> int:
        return 0

    def _layers(self, state: int) -> tuple[int, int]:
        """Returns the shift that leads to the mover's tiles, and that for the opponent's."""
        return (self.grid.cells, 0) if state & self.turn_bit else (0, self.grid.cells)

    def _push(self, state: int, push: int) -> int:
        taken, put, sliding, up, down = self.pushes[push]
        mine, _ = self._layers(state)
        sliders = state & (sliding | sliding << self.grid.cells)
        still = state & ~(taken << mine) ^ sliders ^ self.turn_bit
        return still | sliders << up >> down | put << mine

    def _may_push(self, state: int, push: int) -> bool:
        _, theirs = self._layers(state)
        return not state >> theirs & self.pushes[push][0]

    def moves(self, state: int) -> Iterator[int]:
        for push in range(len(self.pushes)):
            if self._may_push(state, push):
                yield self._push(state, push)

    def ending(self, state: int) -> Value | None:
        mine, theirs = self._layers(state)
        if self.lines.within(state >> mine & self.grid.full):
            return WIN
        return LOSS if self.lines.within(state >> theirs & self.grid.full) else None

    def tier(self, state: int) -> int:
        return (state & ~self.turn_bit).bit_count()

    def symmetries(self, state: int) -> Iterator[int]:
        yield from self.grid.images(state)

    def mover(self, state: int) -> str:
        return "O" if state & self.turn_bit else "X"

    def format(self, state: int) -> str:
        full = self.grid.full
        board = self.grid.write(X=state & full, O=state >> self.grid.cells & full)
        return f"{board} {self.mover(state)}"

    def parse(self, text: str) -> int:
        cells, mover = read_board_and_mover(text, self.grid.rows, self.grid.cols)
        crosses, noughts = self.grid.read(cells)
        return crosses | noughts << self.grid.cells | self.turn_bit * (mover == "O")

    def named_moves(self, state: int) -> Iterator[Move]:
        for push, (taken, put, *_) in enumerate(self.pushes):
            if self._may_push(state, push):
                name = f"{self.grid.name(taken)}-{self.grid.name(put)}"
                yield Move(name, self._push(state, push))
