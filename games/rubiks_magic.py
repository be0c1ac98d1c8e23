"""Rubik's Magic, as GamesmanClassic (UC Berkeley's GamesCrafters) reads the rules.

The rules work on three bitboards: X's tiles, O's tiles, and the tiles that lie face down. `Tiles`
packs them into a state.
"""

import re
from collections.abc import Iterator
from typing import ClassVar

from games.kit.appearance import Appearance, flip_and_place
from games.kit.errors import PositionError
from games.kit.game import DRAW, LOSS, WIN, Game, Value
from games.kit.grid import bits
from games.kit.notation import COMPASS, require_turn_counts
from games.kit.options import HouseCells, HouseSwitch
from games.kit.tiles import Tiles
from games.kit.traits import shortcut

_GAMESMAN_FORM = re.compile(r"([12])_(.*)", re.DOTALL)
_DIRECTIONS = {step: name for name, step in COMPASS.items()}


class RubiksMagic(Game):
    """Each player has tiles with two faces. X goes first. A turn has two parts.

    First flip one of your opponent's tiles into an empty cell beside it (not diagonal), so that
    it shows its other face. You must if you can. Then place a tile of your own, either face up,
    on any empty cell.

    A line is {line} of one player's tiles, all showing the same face, along a row, a column or
    any diagonal. It is locked if none of its tiles has an empty cell beside it.

    At the start of your turn, you win if you have a {locked-only: locked }line.
    Otherwise you lose if your opponent has a locked line. Otherwise a full board is a draw.
    """

    title = "Rubik's Magic"
    notation = (
        "A position is the board's rows from the top, with / between them: X and O face up, x and "
        "o face down, . for an empty cell. GamesmanClassic's form, 1_--U-d..., is read too. The "
        "move b2U places on b2 face up (D: down), and b2Ea4D first flips b2 to the east (N, E, S, "
        "W), then places on a4. Cell a1 is top left."
    )
    shorthands: ClassVar = {"two-in-a-row": {"line": 2}}
    appearance = Appearance("grid", "tiles", flip_and_place, {"X": "face up", "x": "face down"})
    rule_only_options = ("line", "locked-only", "optional-flip", "diagonal-flips")

    def __init__(
        self,
        rows: int = 4,
        cols: int = 4,
        line: int = 3,
        locked_only: bool = False,
        *,
        blocked: HouseCells = "",
        optional_flip: HouseSwitch = False,
        diagonal_flips: HouseSwitch = False,
    ) -> None:
        self.tiles = Tiles(rows, cols, blocked)
        self.grid = self.tiles.grid
        self.lines = self.grid.lines(line)
        self.locked_only = locked_only
        self.optional_flip = optional_flip
        self.diagonal_flips = diagonal_flips

    # The rules

    def start(self) -> int:
        return 0

    def tier(self, state: int) -> int:
        """Counts the tiles on the board."""
        return (state >> self.grid.cells).bit_count()

    def moves(self, state: int) -> Iterator[int]:
        crosses, noughts, down = self.tiles.unpack(state)
        x_moves = self.tier(state) % 2 == 0
        mine, theirs = (crosses, noughts) if x_moves else (noughts, crosses)
        for flipped, flipped_down in self._flips(mine, theirs, down):
            for cell in bits(self.grid.full ^ (mine | flipped)):
                crosses, noughts = (mine | cell, flipped) if x_moves else (flipped, mine | cell)
                yield self.tiles.pack(crosses, noughts, flipped_down)  # placed face up
                yield self.tiles.pack(crosses, noughts, flipped_down | cell)  # placed face down

    def _flips(self, mine: int, theirs: int, down: int) -> Iterator[tuple[int, int]]:
        """Yields their tiles and the face-down tiles, after each way to flip or not to flip."""
        empty = self.grid.full ^ (mine | theirs)
        if self.optional_flip or not self._next_to(theirs) & empty:
            yield theirs, down
        for tile in bits(theirs):
            for cell in bits(self._next_to(tile) & empty):
                # The tile moves to the cell. It lands face down only if it was face up.
                yield theirs ^ tile ^ cell, down ^ (tile if down & tile else cell)

    def _next_to(self, cells: int) -> int:
        """Returns the cells that a tile on any of these could flip to, if they were empty."""
        return self.grid.around(cells) if self.diagonal_flips else self.grid.beside(cells)

    def ending(self, state: int) -> Value | None:
        crosses, noughts, down = self.tiles.unpack(state)
        mine, theirs = (noughts, crosses) if self.tier(state) % 2 else (crosses, noughts)
        empty = self.grid.full ^ (mine | theirs)
        locked = ~self._next_to(empty)  # the cells from which no tile can be flipped
        if self._has_line(mine & locked if self.locked_only else mine, down):
            return WIN
        if self._has_line(theirs & locked, down):
            return LOSS
        return None if empty else DRAW

    def _has_line(self, tiles: int, down: int) -> bool:
        return self.lines.within(tiles & down) or self.lines.within(tiles & ~down)

    # Symmetry

    def symmetries(self, state: int) -> Iterator[int]:
        """The board may be turned, and either player's two faces may be swapped."""
        crosses, noughts, down = self.tiles.unpack(state)
        for swapped in (0, crosses, noughts, crosses | noughts):
            for turn in range(self.grid.turns):
                yield self.tiles.turned(crosses, noughts, down ^ swapped, turn)

    def _has_usual_symmetries(self) -> bool:
        is_inherited = getattr(self.symmetries, "__func__", None) is RubiksMagic.symmetries
        return is_inherited and self.grid.turns == self.tiles.grid.turns

    @shortcut(_has_usual_symmetries)
    def canonical(self, state: int) -> int:
        return self.tiles.least_image(state)

    @shortcut(_has_usual_symmetries)
    def class_size(self, state: int) -> int:
        return self.tiles.count_images(state)

    # Notation

    def mover(self, state: int) -> str:
        return "XO"[self.tier(state) % 2]

    def format(self, state: int) -> str:
        crosses, noughts, down = self.tiles.unpack(state)
        up = ~down
        return self.grid.write(X=crosses & up, x=crosses & down, O=noughts & up, o=noughts & down)

    def parse(self, text: str) -> int:
        gamesman = _GAMESMAN_FORM.fullmatch(text)
        board, marks = (gamesman[2], "UDud") if gamesman else (text, "XxOo")
        x_up, x_down, o_up, o_down = self.grid.read(board, marks)
        require_turn_counts((x_up | x_down).bit_count(), (o_up | o_down).bit_count())
        state = self.tiles.pack(x_up | x_down, o_up | o_down, x_down | o_down)
        player = self.tier(state) % 2 + 1
        if gamesman and int(gamesman[1]) != player:
            raise PositionError(f"On this board it is player {player}'s turn, not {gamesman[1]}'s.")
        return state

    def move_name(self, state: int, child: int) -> str:
        mover = self.tier(state) % 2
        before, after = self.tiles.owners(state), self.tiles.unpack(child)
        placed = before[mover] ^ after[mover]
        placing = self.grid.name(placed) + ("D" if placed & after[2] else "U")
        hop = before[1 - mover] ^ after[1 - mover]  # where the flipped tile was, and where it is
        if not hop:
            return placing
        tile = hop & before[1 - mover]
        row, col = divmod(tile.bit_length() - 1, self.grid.cols)
        to_row, to_col = divmod((hop ^ tile).bit_length() - 1, self.grid.cols)
        return self.grid.name(tile) + _DIRECTIONS[to_row - row, to_col - col] + placing
