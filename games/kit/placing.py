"""What the games of X and O marks on a grid have in common."""

from games.kit.game import Game
from games.kit.grid import Grid, bits
from games.kit.notation import require_turn_counts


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
        """The crosses and the noughts."""
        return state & self.grid.full, state >> self.grid.cells

    def sides(self, state: int) -> tuple[int, int]:
        """The mover's marks and the opponent's."""
        crosses, noughts = self.marks(state)
        return (noughts, crosses) if state.bit_count() % 2 else (crosses, noughts)

    def empty(self, state: int) -> int:
        """The empty cells."""
        crosses, noughts = self.marks(state)
        return self.grid.full ^ (crosses | noughts)

    def place(self, state: int, cell: int) -> int:
        """The state after the mover puts their own mark on a cell."""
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
