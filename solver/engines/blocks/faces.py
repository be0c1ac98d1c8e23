"""Where one player's faces go when tiles move and the board turns.

Faces are numbered as in games/kit/tiles.py: a bit for each tile but the last, set if it differs
from the last. Turning one tile over therefore XORs the number with a constant, whatever the others
show, and a whole map is built from one constant for each tile.
"""

import numpy as np

from solver.engines.blocks.layouts import MOST_CELLS, BoardTables, Bytes, turned
from solver.engines.blocks.shuffles import LANES
from solver.engines.vectors import count_bits, load, splat, store, where_below, xor
from solver.runtime.jit import inlined_no_alloc

MOST_FACES = 1 << MOST_CELLS // 2 - 1

_LANE_HAS_BIT = np.array([[lane & bit for lane in range(LANES)] for bit in range(LANES)], np.uint8)


@inlined_no_alloc
def map_faces(
    maps: Bytes, at: int, board: BoardTables, tiles: int, gone: int, come: int, turn: int
) -> int:
    """Writes at `maps[at:]` the new number of each of the faces of `tiles`.

    The tile on `gone` moves to `come`, keeping its face, and then the board is turned. Either may
    be 0, to add a tile or to take one away. Returns the XOR that turns over the tile on `come`.
    """
    after = turned(board, tiles ^ gone ^ come, turn)
    first_lanes, mapped = splat(maps, 0, LANES), 1
    store(maps, at, first_lanes)
    while tiles & tiles - 1:
        tile = tiles & -tiles
        change = _turning_over(turned(board, come if tile == gone else tile, turn), after)
        if mapped < LANES:
            differs = load(_LANE_HAS_BIT, mapped * LANES, LANES)
            first_lanes = where_below(differs, 1, first_lanes, xor(first_lanes, change))
            store(maps, at, first_lanes)
        else:
            for faces in range(at, at + mapped, LANES):
                store(maps, faces + mapped, xor(load(maps, faces, LANES), change))
        mapped *= 2
        tiles ^= tile
    return _turning_over(turned(board, come, turn), after)


@inlined_no_alloc
def _turning_over(tile: int, tiles: int) -> int:
    """The XOR that turns over one of the tiles. For the last, every other one changes."""
    own_bit = 1 << count_bits(tiles & tile - 1)
    return 0 if tile == 0 else own_bit - (tiles < 2 * tile)
