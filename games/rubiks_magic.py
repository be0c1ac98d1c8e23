"""Rubik's Magic, as GamesmanClassic (UC Berkeley's GamesCrafters) reads the rules."""

import re
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from games.kit.appearance import Appearance, flip_and_place
from games.kit.errors import PositionError
from games.kit.game import DRAW, LOSS, WIN, Game, Value
from games.kit.grid import bits
from games.kit.notation import COMPASS, require_turn_counts
from games.kit.options import HouseCells, HouseSwitch
from games.kit.tiles import Tiles
from games.kit.traits import shortcut

_GAMESMAN_FORM = re.compile(r"([12])_(.*)", re.DOTALL)
_WAYS = {step: way for way, step in COMPASS.items()}


class _FlipRules(NamedTuple):
    optional: bool = False
    diagonal: bool = False


def _has_usual_symmetries(game: "RubiksMagic") -> bool:
    is_inherited = getattr(game.symmetries, "__func__", None) is RubiksMagic.symmetries
    return is_inherited and game.grid.turns == game.tiles.grid.turns


def _flip_reach(game: "RubiksMagic", cells: int) -> int:
    """Where a tile on any of these cells could flip to."""
    return game.grid.around(cells) if game._solvox_flips.diagonal else game.grid.beside(cells)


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
    # A subclass written for solvox 1.0 may use any plainer name, and need not call __init__.
    _solvox_flips = _FlipRules()
    _parameters = ("_solvox_flips",)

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
        self._solvox_flips = _FlipRules(optional_flip, diagonal_flips)

    def start(self) -> int:
        return 0

    def tier(self, state: int) -> int:
        return (state >> self.grid.cells).bit_count()

    def moves(self, state: int) -> Iterator[int]:
        crosses, noughts, down = self.tiles.unpack(state)
        x_moves = self.tier(state) % 2 == 0
        mine, theirs = (crosses, noughts) if x_moves else (noughts, crosses)
        for flipped, flipped_down in self._flips(mine, theirs, down):
            for cell in bits(self.grid.full ^ (mine | flipped)):
                crosses, noughts = (mine | cell, flipped) if x_moves else (flipped, mine | cell)
                yield self.tiles.pack(crosses, noughts, flipped_down)
                yield self.tiles.pack(crosses, noughts, flipped_down | cell)

    def _flips(self, mine: int, theirs: int, down: int) -> Iterator[tuple[int, int]]:
        """The opponent's tiles and the face-down tiles after each flip, or after none."""
        empty = self.grid.full ^ (mine | theirs)
        if self._solvox_flips.optional or not _flip_reach(self, theirs) & empty:
            yield theirs, down
        for tile in bits(theirs):
            for cell in bits(_flip_reach(self, tile) & empty):
                yield theirs ^ tile ^ cell, down ^ (tile if down & tile else cell)

    def ending(self, state: int) -> Value | None:
        crosses, noughts, down = self.tiles.unpack(state)
        mine, theirs = (noughts, crosses) if self.tier(state) % 2 else (crosses, noughts)
        empty = self.grid.full ^ (mine | theirs)
        locked = ~_flip_reach(self, empty)
        if self._has_line(mine & locked if self.locked_only else mine, down):
            return WIN
        if self._has_line(theirs & locked, down):
            return LOSS
        return None if empty else DRAW

    def _has_line(self, tiles: int, down: int) -> bool:
        return self.lines.within(tiles & down) or self.lines.within(tiles & ~down)

    def symmetries(self, state: int) -> Iterator[int]:
        crosses, noughts, down = self.tiles.unpack(state)
        for swapped in (0, crosses, noughts, crosses | noughts):
            for turn in range(self.grid.turns):
                yield self.tiles.turned(crosses, noughts, down ^ swapped, turn)

    @shortcut(_has_usual_symmetries)
    def canonical(self, state: int) -> int:
        # The layout is the high bits, so faces matter only for turns that give the least layout.
        layout = state >> self.grid.cells
        least_layout = layout
        for image in self.tiles.grid.images(layout):
            least_layout = min(least_layout, image)
        crosses, noughts, down = self.tiles.unpack(state)
        least = state
        for turn in range(self.grid.turns):
            if self.tiles.grid.turn(layout, turn) == least_layout:
                image = self.tiles.turned(crosses, noughts, down, turn)
                least = min(least, self.tiles.unswapped(image))
        return least

    @shortcut(_has_usual_symmetries)
    def class_size(self, state: int) -> int:
        # Few layouts have a symmetry of their own, so faces seldom need to be looked at.
        layout = state >> self.grid.cells
        fixing = 0
        for image in self.tiles.grid.images(layout):
            fixing += image == layout
        if fixing > 1:
            fixing = self._fixing_turns(state)
        crosses, noughts = self.tiles.owners(state)
        face_swaps = 1 << min(crosses, 1) + min(noughts, 1)
        return face_swaps * (self.grid.turns if fixing == 1 else self.grid.turns // fixing)

    def _fixing_turns(self, state: int) -> int:
        """How many turns leave the position as it is, but for swapped faces."""
        crosses, noughts, down = self.tiles.unpack(state)
        fixing = 0
        for turn in range(self.grid.turns):
            image = self.tiles.turned(crosses, noughts, down, turn)
            fixing += self.tiles.unswapped(image) == self.tiles.unswapped(state)
        return fixing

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
        hop = before[1 - mover] ^ after[1 - mover]
        if not hop:
            return placing
        tile = hop & before[1 - mover]
        row, col = divmod(tile.bit_length() - 1, self.grid.cols)
        to_row, to_col = divmod((hop ^ tile).bit_length() - 1, self.grid.cols)
        return self.grid.name(tile) + _WAYS[to_row - row, to_col - col] + placing
