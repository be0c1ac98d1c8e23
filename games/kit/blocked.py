"""Boards with cells that are out of the game."""

from collections.abc import Iterator

from games.kit.errors import PositionError, UsageError
from games.kit.game import Game
from games.kit.grid import Grid, bits
from games.kit.notation import BLOCKED, cell_name, read_cells
from games.kit.options import CellsRule, options_of


def grid_without(blocked: str, rows: int, cols: int, layers: int = 2) -> Grid:
    """A grid without some cells, such as `a1+d4`."""
    cells = read_cells(blocked)
    return BlockedGrid(rows, cols, layers, cells) if cells else Grid(rows, cols, layers)


def blocked_cells(game: Game) -> str | None:
    """The setting of the house rule, or None if the game does not have it."""
    option = options_of(type(game)).get("blocked")
    return str(game.options.get("blocked", "")) if isinstance(option, CellsRule) else None


class BlockedGrid(Grid):
    """`full` lacks the blocked cells, so they are never empty, marked or part of a line."""

    def __init__(self, rows: int, cols: int, layers: int, cells: list[tuple[int, int]]) -> None:
        super().__init__(rows, cols, layers)
        for row, col in cells:
            if row >= rows or col >= cols:
                raise UsageError(
                    f"The blocked cell {cell_name(row, col)} is off the {rows}x{cols} board, "
                    f"whose cells run from a1 to {cell_name(rows - 1, cols - 1)}."
                )
        self.blocked = sum(self.bit(row, col) for row, col in cells)
        self.full ^= self.blocked
        if not self.full:
            raise UsageError("Every cell is blocked. Leave at least one to play on.")
        self._kept_turns = tuple(
            turn for turn in range(self.turns) if Grid.turn(self, self.full, turn) == self.full
        )
        self.turns = len(self._kept_turns)

    def __repr__(self) -> str:
        return f"{super().__repr__()} without {'+'.join(map(self.name, bits(self.blocked)))}"

    def beside(self, mask: int) -> int:
        return super().beside(mask) & self.full

    def around(self, mask: int) -> int:
        return super().around(mask) & self.full

    def turn(self, state: int, turn: int) -> int:
        return super().turn(state, self._kept_turns[turn])

    def images(self, state: int) -> Iterator[int]:
        for turn in range(self.turns):
            yield self.turn(state, turn)

    def write(self, **marks: int) -> str:
        return super().write(**marks, **{BLOCKED: self.blocked})

    def read(self, text: str, marks: str = "XO") -> list[int]:
        """A blocked cell may be typed as an empty one."""
        *marked, written_blocked = super().read(text, marks + BLOCKED)
        for cell in bits(written_blocked & self.full):
            raise PositionError(f"{self.name(cell)} is written {BLOCKED}, but it is not blocked.")
        for cell in bits(sum(marked) & self.blocked):
            raise PositionError(f"{self.name(cell)} is blocked, so it cannot hold a mark.")
        return marked
