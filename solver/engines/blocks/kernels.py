"""The rules of Rubik's Magic, restated on whole blocks.

Each block *pulls* the greatest byte from the blocks that a half-move links it to. Going forwards, a
byte is 1 if play reaches its position. Going backwards, it is the position's *score* for the player
who has just moved. A flip can always be undone by a flip, so the same links serve both ways.

A score is `LEVEL` for a draw, more for a win and less for a loss. It is further from `LEVEL` the
fewer tiles the game ends with. So the best move has the highest score, and a score needs no change
from one ply to the next, except to be seen from the other side.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.game import DRAW, LOSS, WIN, Value
from solver.engines.blocks.layouts import (
    MOST_CELLS,
    MOST_FACES,
    BoardTables,
    Tier,
    index_of,
    layout_at,
    map_faces,
    squeeze,
    turned,
)
from solver.engines.vectors import (
    CACHE_LINE,
    LANES,
    SHUFFLES,
    Bytes,
    count_bits,
    larger,
    load,
    shuffle,
    splat,
    store,
    where_below,
    xor,
)
from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc, kernel, prefetch

_LONGEST = MOST_CELLS + 1
LEVEL = _LONGEST + 1
SCORES = 2 * LEVEL

_MOST_STEPS = 4 * MOST_CELLS  # more than the pairs of neighbouring cells
_PLACES = MOST_CELLS // 2 + 1  # where a tile can stand among its owner's, or nowhere
_SLOTS = _PLACES * _PLACES + _MOST_STEPS


def score_of(ending: Value, tiles: int) -> int:
    """Returns the score of a finished position, whose ending is for the player to move."""
    return LEVEL + (DRAW - ending) * (_LONGEST - tiles)


@inlined_no_alloc
def unpack_score(score: int, tiles: int, cells: int) -> tuple[int, int]:
    """Returns the value for the player to move, and the remoteness. Only a full board is drawn."""
    if score == LEVEL:
        return DRAW.value, cells - tiles
    if score > LEVEL:
        return LOSS.value, _LONGEST - (score - LEVEL) - tiles
    return WIN.value, _LONGEST - (LEVEL - score) - tiles


@kernel
def mark_lines(
    board: BoardTables, tier: Tier, blocks: Bytes, movers: int, others: int, start: int, end: int
) -> None:
    """Overwrites the byte of each position that a line has ended, in a range of layouts.

    The byte becomes `movers` if the line belongs to the player to move, and otherwise `others`.
    """
    has_line = np.empty(MOST_FACES, np.uint8)
    for index in range(start, end):
        crosses, noughts = layout_at(board, tier, index)
        locked = ~board.beside[(1 << board.cells) - 1 ^ crosses ^ noughts]
        block = index * tier.area
        for is_mover in range(2):
            is_x = is_mover != tier.tiles % 2
            tiles = crosses if is_x else noughts
            counted = tiles if is_mover and not board.locked_only else tiles & locked
            if not board.holds_line[counted]:
                continue
            _find_lines(has_line, tier.rows if is_x else tier.cols, board, tiles, counted)
            mark = movers if is_mover else others
            for col in range(0, tier.pitch, LANES):
                by_col = load(has_line, col, LANES)
                for row in range(tier.rows):
                    ended = splat(blocks, has_line[row], LANES) if is_x else by_col
                    at = block + row * tier.pitch + col
                    store(blocks, at, where_below(ended, 1, load(blocks, at, LANES), mark))


@inlined_no_alloc
def _find_lines(has_line: Bytes, faces: int, board: BoardTables, tiles: int, counted: int) -> None:
    """Flags each way of facing `tiles` that shows a line within the cells of `counted`."""
    has_line[:] = 0
    for line in board.lines:
        if line & counted == line:
            members = squeeze(board, line, tiles)
            for each in range(faces):
                has_line[each] |= (each & members == 0) | (each & members == members)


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
    """Fills the blocks of a range of layouts with the best that one half-move leads to.

    The half-move is a flip if the sources are of the same tier. It places a tile if they are of the
    next tier, and takes one back if they are of the tier before. Going forwards, `wholly_reached`
    flags the sources in which every byte is 1. Going backwards, it is empty.
    """
    added = source_tier.tiles - tier.tiles
    # A tile that is placed is the mover's. One that is flipped or taken back is the opponent's.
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
                fill, count = 1, 0  # then all of this block is reached too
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
            # A flipped tile is always turned over, and a placed one may show either face.
            for over in range(0 if added > 0 else 1, 2):
                x_xor, o_xor = xors[x_slot] * over, xors[o_slot] * over
                link = Link(block, source, row_map, col_map, x_xor, o_xor)
                _follow(tier, blocks, source_tier.pitch, sources, maps, link)


@inlined_no_alloc
def _list_steps(steps: Ints, board: BoardTables, tiles: int, empty: int, added: int) -> int:
    """Lists the cell that each half-move empties and the cell that it fills, with 0 for none."""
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
    """Returns the slot of `maps` and `xors` that holds the result of `map_faces` for a step.

    Most steps need no turn of the board. The map then depends only on the moving tile's place among
    its owner's tiles, before and after, so it is made once and used again.
    """
    places = count_bits(tiles & -gone) * _PLACES + count_bits((tiles ^ gone ^ come) & -come)
    slot = player * _SLOTS + (_PLACES * _PLACES + step if turn else places)
    if turn or xors[slot] < 0:
        xors[slot] = map_faces(maps, slot * MOST_FACES, board, tiles, gone, come, turn)
    return slot


class Link(NamedTuple):
    """A half-move between two blocks. The first four fields are offsets into their arrays."""

    block: int
    source: int
    row_map: int
    col_map: int
    x_xor: int
    o_xor: int


@inlined_no_alloc
def follow_bytewise(
    tier: Tier, blocks: Bytes, source_pitch: int, sources: Bytes, maps: Bytes, link: Link
) -> None:
    """Gives each byte of a block the larger of itself and the byte that the link leads to.

    This is the engine's inner loop, as it runs on a CPU that has no byte shuffle.
    """
    row_map, col_map = maps[link.row_map :], maps[link.col_map :]
    for row in range(tier.rows):
        ours = blocks[link.block + row * tier.pitch :]
        theirs = sources[link.source + (row_map[row] ^ link.x_xor) * source_pitch :]
        for col in range(tier.cols):
            pick = (col_map[col] ^ link.o_xor) & 255  # the mask tells numba that it is not negative
            ours[col] = max(ours[col], theirs[pick])


def follow_by_shuffles(lanes: int) -> Callable[..., None]:
    """Returns the same loop in vectors, for blocks whose rows are a multiple of `lanes` bytes."""

    @inlined_no_alloc
    def follow_rows(
        tier: Tier, blocks: Bytes, source_pitch: int, sources: Bytes, maps: Bytes, link: Link
    ) -> None:
        row_map = maps[link.row_map :]
        for col in range(0, tier.pitch, lanes):
            picks = xor(load(maps, link.col_map + col, lanes), link.o_xor)
            for row in range(tier.rows):
                ours = link.block + row * tier.pitch + col
                theirs = link.source + (row_map[row] ^ link.x_xor) * source_pitch
                best = load(blocks, ours, lanes)
                # A shuffle sees LANES bytes of a row. For a pick outside them it gives 0.
                for offset in range(0, source_pitch, LANES):
                    choices = load(sources, theirs + offset, LANES)
                    best = larger(best, shuffle(choices, xor(picks, offset)))
                store(blocks, ours, best)

    @inlined_no_alloc
    def follow(
        tier: Tier, blocks: Bytes, source_pitch: int, sources: Bytes, maps: Bytes, link: Link
    ) -> None:
        # With a constant pitch, the innermost loop unrolls and its picks stay in registers.
        if source_pitch == 16:
            follow_rows(tier, blocks, 16, sources, maps, link)
        elif source_pitch == 32:
            follow_rows(tier, blocks, 32, sources, maps, link)
        elif source_pitch == 64:
            follow_rows(tier, blocks, 64, sources, maps, link)
        else:
            follow_rows(tier, blocks, 128, sources, maps, link)

    return follow


_WIDEST = max(SHUFFLES, default=0)
_follow_narrow = follow_by_shuffles(LANES) if SHUFFLES else follow_bytewise
_follow_wide = follow_by_shuffles(_WIDEST) if _WIDEST > LANES else _follow_narrow


@inlined_no_alloc
def _follow(
    tier: Tier, blocks: Bytes, source_pitch: int, sources: Bytes, maps: Bytes, link: Link
) -> None:
    """Follows a link with the widest vectors that the CPU and the block's rows allow."""
    if tier.pitch >= _WIDEST:
        _follow_wide(tier, blocks, source_pitch, sources, maps, link)
    else:
        _follow_narrow(tier, blocks, source_pitch, sources, maps, link)
