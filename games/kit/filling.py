"""Games in which whose mark fills a cell makes no difference, so a state is the filled cells."""

from collections.abc import Iterator

from games.kit.game import Game
from games.kit.grid import Grid


class FillingGame(Game):
    notation = (
        "A position is the board's rows from the top, with / between them, . for an empty cell and "
        "X or O for a filled one; then a space and the player to move. Cell a1 is top left."
    )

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
