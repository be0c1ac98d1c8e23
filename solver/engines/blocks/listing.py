"""Turns solved blocks into a table's rows, and counts the positions that they stand for.

The bytes of a block are in the order of their keys, and play reaches nearly all of them. So the
keys are given as runs of consecutive numbers, and scores are copied a cache line at a time. A
block's *flags* have a bit for each of its bytes, and so a word for each cache line.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from solver.engines.blocks.kernels import SCORES, unpack_score
from solver.engines.blocks.layouts import (
    MOST_FACES,
    BoardTables,
    Tier,
    layout_at,
    map_faces,
    turned,
)
from solver.engines.vectors import (
    CACHE_LINE,
    LANES,
    Bytes,
    census_of,
    count_equal,
    load,
    store,
    trailing_zeros,
)
from solver.rows import Ints, KeyRuns, Rows, RowsInRuns
from solver.runtime.jit import inlined_no_alloc, kernel

SmallInts = NDArray[np.int8]

#: This many bytes of blocks are listed at once.
CHUNK_SIZE = 1 << 21
_COUNTED_AT_ONCE = 1 << 13  # this many scores stay in the nearest cache


class Lister:
    """Lists chunks of rows. It keeps its arrays from one to the next, as fresh memory is slow."""

    def __init__(self, board: BoardTables) -> None:
        self._board = board
        # Each run and the gap after it cover at least two bytes, which bounds the number of runs.
        self._runs = np.empty((2, CHUNK_SIZE // 2 + 1), np.int64)
        self._scores = np.empty(CHUNK_SIZE + CACHE_LINE, np.uint8)
        self._values, self._remoteness = np.empty((2, CHUNK_SIZE), np.int8)

    def rows(self, tier: Tier, blocks: Bytes, reached: Bytes, layouts: range) -> Rows:
        """Returns the rows of a chunk of layouts. `reached` holds the flags of the whole tier."""
        start, end = layouts.start, layouts.stop
        by_vector = reached[start * tier.area // 8 : end * tier.area // 8].view(np.uint16)
        unpadded = np.uint16((1 << min(tier.cols, LANES)) - 1)  # the lanes that a short row uses
        flags = (by_vector & unpadded).view(np.int64)
        tallies = np.zeros(SCORES, np.int64)
        count, runs = _list(
            self._board, tier, blocks, flags, self._runs, self._scores, tallies, start, end
        )
        starts, offsets = self._runs[:, :runs]

        face_swaps = 1 << min(tier.tiles, 2)
        census = census_of(tallies * face_swaps, partial(self._unpack, tier))
        values, remoteness = self._unpack(tier, self._scores[:count])
        return RowsInRuns(tier.tiles, KeyRuns(starts, offsets, count), values, remoteness, census)

    def _unpack(self, tier: Tier, scores: Bytes) -> tuple[SmallInts, SmallInts]:
        _unpack(scores, tier.tiles, self._board.cells, self._values, self._remoteness)
        return self._values[: len(scores)], self._remoteness[: len(scores)]


@kernel
def _unpack(
    scores: Bytes, tiles: int, cells: int, values: SmallInts, remoteness: SmallInts
) -> None:
    for row in range(len(scores)):
        values[row], remoteness[row] = unpack_score(scores[row], tiles, cells)


@kernel
def _list(
    board: BoardTables,
    tier: Tier,
    blocks: Bytes,
    reached: Ints,
    runs: Ints,
    scores: Bytes,
    tallies: Ints,
    start: int,
    end: int,
) -> tuple[int, int]:
    """Lists the least key of each reached class, and returns the numbers of rows and runs.

    `runs` gets the starts and offsets of a `KeyRuns`, and `scores` gets each row's score. `tallies`
    gets the number of positions that have each score, counting turns of the board but not swaps of
    a player's faces.
    """
    maps = np.empty(2 * MOST_FACES, np.uint8)
    turns, words, counts = len(board.images), tier.area // CACHE_LINE, (0, 0)
    for index in range(start, end):
        crosses, noughts = layout_at(board, tier, index)
        self_symmetries = _count_self_symmetries(board, crosses, noughts)
        if not self_symmetries:
            continue
        block, flags = blocks[index * tier.area :], reached[(index - start) * words :][:words]
        if self_symmetries > 1:
            # `_tally` counts every row `turns` times, which is too many for a symmetric layout.
            _tally_flagged(tallies, block, flags, turns // self_symmetries)
            _drop_images(flags, maps, board, tier, crosses, noughts)
            _tally_flagged(tallies, block, flags, -turns)
        layout = board.in_key[crosses] << board.key_width | board.in_key[noughts]
        first_key = layout << board.key_width
        counts = _list_block(runs, scores, counts, block, flags, first_key, min(tier.cols, LANES))
    _tally(tallies, scores[: counts[0]], turns)
    return counts


@inlined_no_alloc
def _list_block(
    runs: Ints,
    scores: Bytes,
    counts: tuple[int, int],
    block: Bytes,
    flags: Ints,
    first_key: int,
    step: int,
) -> tuple[int, int]:
    """Appends each run of flagged bytes. Every `LANES` bytes of the block cover `step` keys."""
    (row, run), offset = counts, -1
    for word in range(len(flags)):
        left = flags[word]
        while left:
            first = trailing_zeros(left)
            end = trailing_zeros(~left & -1 << first)
            left &= -2 << end - 1
            at = word * CACHE_LINE + first
            store(scores, row, load(block, at, CACHE_LINE))  # the next run overwrites the excess
            earlier, offset = offset, first_key + at // LANES * step + at % LANES - row
            # An unsigned index spares numba its test for a negative one.
            runs[0, np.uint64(run)], runs[1, np.uint64(run)] = row, offset
            run += offset != earlier  # with the same offset, the last run goes on
            row += end - first
    return row, run


@inlined_no_alloc
def _tally(tallies: Ints, scores: Bytes, weight: int) -> None:
    """Adds `weight` to the tally of each score.

    A chunk holds few different scores, so a pass of vectors for each is quicker than a loop over
    rows.
    """
    in_vectors = len(scores) - len(scores) % CACHE_LINE
    for score in scores[in_vectors:]:
        tallies[score] += weight
    for first in range(0, in_vectors, _COUNTED_AT_ONCE):
        some = scores[first : min(first + _COUNTED_AT_ONCE, in_vectors)]
        least = most = some[0]
        for row in range(len(some)):
            least, most = min(least, some[row]), max(most, some[row])
        for score in range(least, most + 1):
            count = 0
            for row in range(0, len(some), CACHE_LINE):
                count += count_equal(load(some, row, CACHE_LINE), score)
            tallies[score] += count * weight


@inlined_no_alloc
def _tally_flagged(tallies: Ints, block: Bytes, flags: Ints, weight: int) -> None:
    for at in range(len(flags) * CACHE_LINE):
        if flags[at // CACHE_LINE] >> at % CACHE_LINE & 1:
            tallies[block[at]] += weight


@inlined_no_alloc
def _count_self_symmetries(board: BoardTables, crosses: int, noughts: int) -> int:
    """Counts the turns that leave the layout as it is, or returns 0 if one makes it less."""
    self_symmetries = 0
    for turn in range(len(board.images)):
        if turned(board, crosses, turn) == crosses:
            if turned(board, noughts, turn) < noughts:
                return 0
            self_symmetries += turned(board, noughts, turn) == noughts
    return self_symmetries


@inlined_no_alloc
def _drop_images(
    flags: Ints, maps: Bytes, board: BoardTables, tier: Tier, crosses: int, noughts: int
) -> None:
    """Keeps only the least flag of each class, as a symmetric layout's block repeats some."""
    for turn in range(1, len(board.images)):
        if turned(board, crosses, turn) == crosses and turned(board, noughts, turn) == noughts:
            map_faces(maps, 0, board, crosses, 0, 0, turn)
            map_faces(maps, MOST_FACES, board, noughts, 0, 0, turn)
            for row in range(tier.rows):
                for col in range(tier.cols):
                    at = row * tier.pitch + col
                    has_lesser = maps[row] * tier.pitch + maps[MOST_FACES + col] < at
                    flags[at // CACHE_LINE] &= ~(has_lesser << at % CACHE_LINE)
