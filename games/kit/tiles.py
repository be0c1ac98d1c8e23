"""How the tiles of Rubik's Magic are packed into a state, and the symmetries of such states.

    | crosses: one bit a cell | noughts: one bit a cell | faces: one bit a tile |

The first two fields are the *layout*. Each player's tiles count in cell order, and the faces are:

    | X's last tile is down | O's last is down | X's others differ from it | O's others differ |

Swapping a player's two faces changes only that player's "last" bit. So a class's least state has
both clear, and the keys of one layout are consecutive numbers, which a table stores in no space.
"""

from games.kit.errors import require_bits
from games.kit.grid import bits, grid_without

#: The fast engine keeps a state in one signed machine word.
_MOST_BITS = 63


class Tiles:
    """Converts between a state and three bitboards: crosses, noughts and face-down tiles."""

    def __init__(self, rows: int, cols: int, blocked: str = "") -> None:
        require_bits(3 * max(rows, 0) * cols, _MOST_BITS)
        self.grid = grid_without(blocked, rows, cols, layers=2)
        self.cells = self.grid.cells
        self._faces = (1 << self.cells) - 1

    def owners(self, state: int) -> tuple[int, int]:
        """Returns X's tiles and O's."""
        return state >> 2 * self.cells, state >> self.cells & self.grid.full

    def pack(self, crosses: int, noughts: int, down: int) -> int:
        x_last, x_others = _gather(crosses, down)
        o_last, o_others = _gather(noughts, down)
        x_width, o_width = _count_others(crosses), _count_others(noughts)
        lasts = x_last << 1 | o_last if noughts else x_last
        faces = (lasts << x_width | x_others) << o_width | o_others
        return (crosses << self.cells | noughts) << self.cells | faces

    def unpack(self, state: int) -> tuple[int, int, int]:
        crosses, noughts = self.owners(state)
        x_width, o_width = _count_others(crosses), _count_others(noughts)
        lasts = (state & self._faces) >> x_width + o_width
        x_down = _scatter(
            crosses, (lasts >> 1 if noughts else lasts) & 1, state >> o_width, x_width
        )
        return crosses, noughts, x_down | _scatter(noughts, lasts & 1, state, o_width)

    def turned(self, crosses: int, noughts: int, down: int, turn: int) -> int:
        """Returns the state of these tiles after one of the grid's rotations or reflections."""
        layout = self.grid.turn(crosses << self.cells | noughts, turn)
        return self.pack(layout >> self.cells, layout & self.grid.full, self.grid.turn(down, turn))

    def least_image(self, state: int) -> int:
        """Returns the least of the state's images, without making most of them."""
        # The layout is the high bits, so faces matter only for turns that give the least layout.
        layout = state >> self.cells
        least_layout = layout
        for image in self.grid.images(layout):
            least_layout = min(least_layout, image)
        crosses, noughts, down = self.unpack(state)
        least = state
        for turn in range(self.grid.turns):
            if self.grid.turn(layout, turn) == least_layout:
                least = min(least, self.unswapped(self.turned(crosses, noughts, down, turn)))
        return least

    def count_images(self, state: int) -> int:
        """Returns the number of the state's different images, without making most of them."""
        # Few layouts have a symmetry of their own, so faces seldom need to be looked at.
        layout = state >> self.cells
        self_symmetries = 0
        for image in self.grid.images(layout):
            self_symmetries += image == layout
        if self_symmetries > 1:
            self_symmetries = self._count_self_symmetries(state)
        crosses, noughts = self.owners(state)
        face_swaps = 1 << min(crosses, 1) + min(noughts, 1)
        turns = self.grid.turns if self_symmetries == 1 else self.grid.turns // self_symmetries
        return face_swaps * turns

    def unswapped(self, state: int) -> int:
        """Returns the least state among those that differ only by swapping a player's faces."""
        crosses, noughts = self.owners(state)
        others = (1 << _count_others(crosses) + _count_others(noughts)) - 1
        return state & (~self._faces | others)

    def _count_self_symmetries(self, state: int) -> int:
        """Counts the turns that leave the position as it is, apart from swapped faces."""
        crosses, noughts, down = self.unpack(state)
        self_symmetries = 0
        for turn in range(self.grid.turns):
            image = self.turned(crosses, noughts, down, turn)
            self_symmetries += self.unswapped(image) == self.unswapped(state)
        return self_symmetries


def _count_others(tiles: int) -> int:
    """Counts a player's tiles, apart from the last one."""
    return (tiles & tiles - 1).bit_count()


def _gather(tiles: int, down: int) -> tuple[int, int]:
    """Returns whether the last tile is down, and a bit for each other tile: set if it differs."""
    last_is_down = 1 if tiles & down > tiles & ~down else 0
    differing = tiles & (~down if last_is_down else down)
    others = 0
    while differing:  # A query spends most of its time here, and `bits` would be slower.
        tile = differing & -differing
        others |= 1 << (tiles & tile - 1).bit_count()
        differing ^= tile
    return last_is_down, others


def _scatter(tiles: int, last_is_down: int, others: int, width: int) -> int:
    """Returns a player's face-down tiles. It is the inverse of `_gather`."""
    others &= (1 << width) - 1
    differing = 0
    for tile in bits(tiles):
        differing |= tile * (others & 1)
        others >>= 1
    return tiles ^ differing if last_is_down else differing
