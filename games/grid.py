"""Lines, neighbours and symmetries of a rectangular board.

A set of cells is a bitboard. Cells count along the rows from the top left:

    a1 b1 c1      0 1 2
    a2 b2 c2      3 4 5
"""

from collections.abc import Callable, Iterator
from functools import cached_property

from games.errors import UsageError
from games.limits import BOARD_SIDE, STATE_BITS, require_bits, require_range
from games.notation import cell_name, read_board, write_board


def bits(mask: int) -> Iterator[int]:
    """Yield each set bit of a mask, lowest first, as a mask of its own."""
    while mask:
        bit = mask & -mask
        mask ^= bit
        yield bit


class Grid:
    """A board. A state holds `layers` bitboards of it side by side, the first one lowest."""

    def __init__(self, rows: int, cols: int, layers: int = 2) -> None:
        require_range("rows", rows, 1, BOARD_SIDE)
        require_range("cols", cols, 1, BOARD_SIDE)
        require_range("layers", layers, 1, STATE_BITS)
        require_bits(rows * cols * layers)
        self.rows, self.cols, self.layers = rows, cols, layers
        self.cells = rows * cols
        self.full = (1 << self.cells) - 1
        left_edge = sum(self.bit(row, 0) for row in range(rows))
        self._has_west = self.full ^ left_edge
        self._has_east = self.full ^ left_edge << cols - 1
        self._has_south = self.full >> cols
        self._turns = self._find_turns()
        #: The number of rotations and reflections that move cells differently, identity included.
        self.turns = len(self._turns)
        self._bytes = (self.cells * layers + 7) // 8

    def __repr__(self) -> str:
        return f"Grid({self.rows}, {self.cols}, {self.layers})"

    def bit(self, row: int, col: int) -> int:
        """The cell at a row and column, both counted from 0."""
        return 1 << row * self.cols + col

    def name(self, bit: int) -> str:
        """A cell's name, such as `b2`."""
        return cell_name(*divmod(bit.bit_length() - 1, self.cols))

    def beside(self, mask: int) -> int:
        """The cells that share an edge with any cell of the mask."""
        across = (mask & self._has_east) << 1 | (mask & self._has_west) >> 1
        return across | (mask & self._has_south) << self.cols | mask >> self.cols

    def lines(self, length: int) -> "Lines":
        """Every run of `length` cells along a row, a column or a diagonal."""
        return Lines(self, length)

    def straights(self) -> list[list[int]]:
        """The cells of each row, then of each column."""
        across = [[self.bit(r, c) for c in range(self.cols)] for r in range(self.rows)]
        return across + [list(column) for column in zip(*across, strict=True)]

    def turn(self, state: int, turn: int) -> int:
        """Every layer rotated or reflected. Turn 0 changes nothing; higher bits are dropped."""
        image = 0
        for byte in range(self._bytes):
            entry = byte * 256 + (state >> 8 * byte & 255)
            image |= self._byte_images[entry * self.turns + turn]
        return image

    def images(self, state: int) -> Iterator[int]:
        """Yield the state under each turn. Bits above the layers, such as whose go it is, stay."""
        above = state >> self.cells * self.layers << self.cells * self.layers
        for turn in range(self.turns):
            yield above | self.turn(state, turn)

    def write(self, **marks: int) -> str:
        """A board as text: `write(X=x, O=o)` gives `X.O/.X./...`."""
        cells = ["."] * self.cells
        for mark, mask in marks.items():
            for bit in bits(mask):
                cells[bit.bit_length() - 1] = mark
        return write_board("".join(cells), self.cols)

    def read(self, text: str, marks: str = "XO") -> list[int]:
        """One bitboard for each mark, from a board typed in any usual way."""
        cells = read_board(text, self.rows, self.cols, marks)
        return [sum(1 << i for i, cell in enumerate(cells) if cell == mark) for mark in marks]

    def _find_turns(self) -> list[tuple[int, ...]]:
        """For each turn, the cell that each cell goes to."""
        last_row, last_col = self.rows - 1, self.cols - 1
        ways: list[Callable[[int, int], tuple[int, int]]] = [
            lambda r, c: (r, c),
            lambda r, c: (last_row - r, c),
            lambda r, c: (r, last_col - c),
            lambda r, c: (last_row - r, last_col - c),
        ]
        places = [divmod(cell, self.cols) for cell in range(self.cells)]
        moved = [[way(*place) for place in places] for way in ways]
        if self.rows == self.cols:
            moved += [[(c, r) for r, c in turned] for turned in moved]
        return list(dict.fromkeys(tuple(r * self.cols + c for r, c in turned) for turned in moved))

    @cached_property
    def _byte_images(self) -> tuple[int, ...]:
        """Indexed by [byte of the state][its value][turn], so that one byte's turns adjoin."""
        table: list[int] = []
        for byte in range(self._bytes):
            images = [0] * self.turns
            for index in range(8 * byte, 8 * byte + 8):
                layer, cell = divmod(index, self.cells)
                moved = [(layer < self.layers) << layer * self.cells + t[cell] for t in self._turns]
                images += [image | moved[i % self.turns] for i, image in enumerate(images)]
            table += images
        return tuple(table)


class Lines:
    """The lines of one length on a grid."""

    def __init__(self, grid: Grid, length: int) -> None:
        if not 1 <= length <= max(grid.rows, grid.cols):
            raise UsageError(
                f"A line of {length} fits nowhere on a {grid.rows}x{grid.cols} board. "
                f"Set line to a number from 1 to {max(grid.rows, grid.cols)}."
            )
        self._grid, self._length = grid, length
        masks, steps, firsts = [], [], []
        for down, across in (0, 1), (1, 0), (1, 1), (1, -1):
            step = down * grid.cols + across
            starts = [
                grid.bit(row, col)
                for row in range(grid.rows - down * (length - 1))
                for col in range(grid.cols)
                if 0 <= col + across * (length - 1) < grid.cols
            ]
            if starts:
                masks += [sum(start << i * step for i in range(length)) for start in starts]
                steps.append(step)
                firsts.append(sum(starts))
        #: Each line, as a bitboard.
        self.masks = tuple(dict.fromkeys(masks))
        self._steps, self._firsts = tuple(steps), tuple(firsts)

    def __repr__(self) -> str:
        return f"{self._grid!r}.lines({self._length})"

    def within(self, marks: int) -> bool:
        """Whether the marked cells hold a whole line."""
        found = 0
        for direction in range(len(self._steps)):
            runs = self._firsts[direction]
            for i in range(self._length):
                runs &= marks >> i * self._steps[direction]
            found |= runs
        return found != 0
