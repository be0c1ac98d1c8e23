"""The user's Connect Four with its states shifted up by 70 bits, to time wide keys."""

from collections.abc import Iterator

import users_connect_four  # type: ignore[import-not-found]

from games import Game, Value

SHIFT = 70


class ShiftedConnectFour(Game):
    """Drop a piece into a column. Four in a line wins, and a full board is a draw."""

    def __init__(self, cols: int = 6, rows: int = 4) -> None:
        self.plain = users_connect_four.UsersConnectFour(cols, rows)

    def start(self) -> int:
        return self.plain.start() << SHIFT

    def moves(self, state: int) -> Iterator[int]:
        for child in self.plain.moves(state >> SHIFT):
            yield child << SHIFT

    def ending(self, state: int) -> Value | None:
        return self.plain.ending(state >> SHIFT)

    def tier(self, state: int) -> int:
        return self.plain.tier(state >> SHIFT)

    def symmetries(self, state: int) -> Iterator[int]:
        for image in self.plain.symmetries(state >> SHIFT):
            yield image << SHIFT
