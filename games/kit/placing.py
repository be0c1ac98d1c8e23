"""Base classes for games in which the players add marks to a grid."""

from collections.abc import Iterator

from games.kit.game import DRAW, LOSS, Game, Value
from games.kit.grid import Grid, bits, grid_without
from games.kit.notation import require_turn_counts
from games.kit.options import HouseCells


class PlacingGame(Game):
    """A game in which each turn adds a mark to a grid. Set `self.grid` in `__init__`.

    A state is `crosses | noughts << grid.cells`. This class supplies the start, tiers and
    notation, which leaves `moves` and `ending`.
    """

    notation = (
        "A position is the board's rows from the top, with / between them and . for an empty "
        "cell. A move is a cell: a letter for the column and a number for the row, a1 top left."
    )

    grid: Grid

    def start(self) -> int:
        return 0

    def tier(self, state: int) -> int:
        return state.bit_count()

    def marks(self, state: int) -> tuple[int, int]:
        """Returns the crosses and the noughts."""
        return state & self.grid.full, state >> self.grid.cells

    def sides(self, state: int) -> tuple[int, int]:
        """Returns the mover's marks and the opponent's."""
        crosses, noughts = self.marks(state)
        return (noughts, crosses) if state.bit_count() % 2 else (crosses, noughts)

    def empty(self, state: int) -> int:
        """Returns the empty cells."""
        crosses, noughts = self.marks(state)
        return self.grid.full ^ (crosses | noughts)

    def place(self, state: int, cell: int) -> int:
        """Returns the state after the mover puts their own mark on a cell."""
        return state | cell << self.grid.cells * (state.bit_count() % 2)

    def mover(self, state: int) -> str:
        return "XO"[state.bit_count() % 2]

    def format(self, state: int) -> str:
        crosses, noughts = self.marks(state)
        return self.grid.write(X=crosses, O=noughts)

    def parse(self, text: str) -> int:
        crosses, noughts = self.grid.read(text)
        require_turn_counts(crosses.bit_count(), noughts.bit_count())
        return crosses | noughts << self.grid.cells

    def move_name(self, state: int, child: int) -> str:
        return "+".join(map(self.grid.name, bits(self.empty(state) & ~self.empty(child))))


class LineGame(PlacingGame):
    """A placing game that is won by whoever makes the first line of one mark."""

    rule_only_options = ("line",)

    def __init__(
        self, rows: int = 3, cols: int = 3, line: int = 3, *, blocked: HouseCells = ""
    ) -> None:
        self.grid = grid_without(blocked, rows, cols)
        self.lines = self.grid.lines(line)

    def ending(self, state: int) -> Value | None:
        crosses, noughts = self.marks(state)
        if self.lines.within(crosses) or self.lines.within(noughts):
            return LOSS  # play stops at the first line, so the opponent has just made it
        return None if self.empty(state) else DRAW

    def priority(self, state: int, child: int) -> int:
        """Prefers a move that blocks a threat, then one that makes threats, then a central one.

        Misère reverses that.
        """
        theirs, mine = self.sides(child)
        empty = self.empty(child)
        my_threats = (self.lines.completing(mine) & empty).bit_count()
        their_threats = (self.lines.completing(theirs) & empty).bit_count()
        cell = self.empty(state) ^ empty
        lines_through = sum(cell & line != 0 for line in self.lines.masks)
        if self.options["misere"]:
            return (their_threats - my_threats) * len(self.lines.masks) - lines_through
        return -1 if their_threats else my_threats * len(self.lines.masks) + lines_through


class EitherMarkGame(LineGame):
    """A line game in which both players may place either mark."""

    notation = PlacingGame.notation + " The mark follows the cell, as in b2X."

    def symmetries(self, state: int) -> Iterator[int]:
        for image in self.grid.images(state):
            crosses, noughts = self.marks(image)
            yield image
            yield noughts | crosses << self.grid.cells

    def priority(self, state: int, child: int) -> int:
        """Prefers a move after which the opponent cannot complete a line. Misère reverses that."""
        crosses, noughts = self.marks(child)
        empty = self.empty(child)
        winning_moves = (self.lines.completing(crosses) & empty).bit_count()
        winning_moves += (self.lines.completing(noughts) & empty).bit_count()
        return winning_moves if self.options["misere"] else -winning_moves

    def parse(self, text: str) -> int:
        crosses, noughts = self.grid.read(text)
        return crosses | noughts << self.grid.cells

    def move_name(self, state: int, child: int) -> str:
        crosses, noughts = self.marks(state ^ child)
        return self.grid.name(crosses | noughts) + ("X" if crosses else "O")
