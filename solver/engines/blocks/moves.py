"""The halves of a turn. Each block *pulls* the best from the blocks that a half-move links it to.

Backwards, the best is the mover's score. Forwards, it is whether any parent was reached. A flip
can always be undone by a flip, so the same links serve both ways.
"""

import numpy as np
from numpy.typing import NDArray

from solver.engines.blocks.faces import MOST_FACES, map_faces
from solver.engines.blocks.fold import Link, fold
from solver.engines.blocks.layouts import (
    MOST_CELLS,
    BoardTables,
    Bytes,
    Tier,
    index_of,
    layout_at,
    turned,
)
from solver.engines.vectors import CACHE_LINE, count_bits
from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc, kernel, prefetch

_MOST_STEPS = 4 * MOST_CELLS  # more than the pairs of neighbouring cells
_PLACES = MOST_CELLS // 2 + 1  # where a tile can stand among its owner's, or nowhere
_SLOTS = _PLACES * _PLACES + _MOST_STEPS


@kernel
def pull(
    board: BoardTables,
    tier: Tier,
    blocks: Bytes,
    source_tier: Tier,
    sources: Bytes,
    wholly_reached: NDArray[np.bool_],
    start: int,
    end: int,
) -> None:
    """Fills the blocks of some layouts, by flips, by placing a tile or by taking one back.

    Which of them follows from the sources' tier: the same one, the next or the one before.
    Forwards, `wholly_reached` flags the sources in which every byte is 1. Backwards it is empty.
    """
    added = source_tier.tiles - tier.tiles
    # The mover places a tile. It is the other's that is flipped, or was the last to be placed.
    x_steps = (tier.tiles % 2 == 0) == (added > 0)
    steps = np.empty((_MOST_STEPS, 2), np.int64)
    links = np.empty((_MOST_STEPS, 3), np.int64)  # the source, and a slot for each player
    maps, xors = np.empty(2 * _SLOTS * MOST_FACES, np.uint8), np.empty(2 * _SLOTS, np.int64)
    xors[:] = -1  # no slot is filled yet
    for index in range(start, end):
        crosses, noughts = layout_at(board, tier, index)
        empty = (1 << board.cells) - 1 ^ crosses ^ noughts
        count = _list_steps(steps, board, crosses if x_steps else noughts, empty, added)

        fill = 0
        # Find all the sources before reading any, so that they come from memory side by side.
        for step in range(count):
            gone, come = steps[step, 0], steps[step, 1]
            x_gone, x_come, o_gone, o_come = (gone, come, 0, 0) if x_steps else (0, 0, gone, come)
            x_after, o_after = crosses ^ x_gone ^ x_come, noughts ^ o_gone ^ o_come
            turn = board.least_turn[x_after]
            x_least, o_least = turned(board, x_after, turn), turned(board, o_after, turn)
            source_index = index_of(board, source_tier, x_least, o_least)
            if len(wholly_reached) and wholly_reached[source_index]:
                fill, count = 1, 0  # so is this block, and no source need be read
                break
            source = source_index * source_tier.area
            for line in range(source, source + source_tier.area, CACHE_LINE):
                prefetch(sources, line)
            links[step, 0] = source
            links[step, 1] = _map_slot(maps, xors, 0, step, board, crosses, x_gone, x_come, turn)
            links[step, 2] = _map_slot(maps, xors, 1, step, board, noughts, o_gone, o_come, turn)

        block = index * tier.area
        blocks[block : block + tier.area] = fill
        for step in range(count):
            source, x_slot, o_slot = links[step, 0], links[step, 1], links[step, 2]
            row_map, col_map = x_slot * MOST_FACES, o_slot * MOST_FACES
            # A flipped tile is turned over. A placed one may be, or not.
            for over in range(0 if added > 0 else 1, 2):
                x_xor, o_xor = xors[x_slot] * over, xors[o_slot] * over
                link = Link(block, source, row_map, col_map, x_xor, o_xor)
                fold(tier, blocks, source_tier.pitch, sources, maps, link)


@inlined_no_alloc
def _map_slot(
    maps: Bytes,
    xors: Ints,
    player: int,
    step: int,
    board: BoardTables,
    tiles: int,
    gone: int,
    come: int,
    turn: int,
) -> int:
    """The slot of `maps` and `xors` that holds the result of `map_faces`.

    Most steps need no turn. Only the moving tile's place in line matters then, so maps are reused.
    """
    places = count_bits(tiles & -gone) * _PLACES + count_bits((tiles ^ gone ^ come) & -come)
    slot = player * _SLOTS + (_PLACES * _PLACES + step if turn else places)
    if turn or xors[slot] < 0:
        xors[slot] = map_faces(maps, slot * MOST_FACES, board, tiles, gone, come, turn)
    return slot


@inlined_no_alloc
def _list_steps(steps: Ints, board: BoardTables, tiles: int, empty: int, added: int) -> int:
    """Lists the cell that each half-move empties and the one that it fills, 0 for none."""
    count = 0
    leaving = 0 if added > 0 else tiles
    while True:
        gone = leaving & -leaving
        leaving ^= gone
        if added < 0:
            steps[count, 0], steps[count, 1] = gone, 0
            count += 1
        else:
            arriving = empty if added else empty & board.beside[gone]
            while arriving:
                steps[count, 0], steps[count, 1] = gone, arriving & -arriving
                count += 1
                arriving &= arriving - 1
        if not leaving:
            break
    if count == 0 or (added == 0 and board.optional_flip):  # the flip is skipped
        steps[count, 0] = steps[count, 1] = 0
        count += 1
    return count
