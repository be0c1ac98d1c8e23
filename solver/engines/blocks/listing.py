"""Turns solved blocks into a table's rows, and counts the positions that they stand for."""

import numpy as np
from numpy.typing import NDArray

from solver.engines.blocks.endings import SCORES, meaning
from solver.engines.blocks.faces import MOST_FACES, map_faces
from solver.engines.blocks.layouts import BoardTables, Bytes, Tier, layout_at, turned
from solver.engines.blocks.shuffles import LANES
from solver.engines.vectors import load, store
from solver.model.key_runs import KeyRuns, RowsInRuns
from solver.model.rows import Ints, Rows
from solver.runtime.jit import inlined_no_alloc, kernel

#: A bit for each byte of some blocks, in a word for each vector of `LANES` bytes.
Flags = NDArray[np.uint16]
SmallInts = NDArray[np.int8]

#: Bytes of blocks that are listed at once.
CHUNK_SIZE = 1 << 21
_ALL_LANES = (1 << LANES) - 1
_COUNTED_AT_ONCE = 1 << 14  # a count of 16 bits can hold it, and narrow counts vectorise well


class Lister:
    """Keeps its arrays from one chunk to the next, as fresh memory is slow."""

    def __init__(self, board: BoardTables) -> None:
        self._board = board
        self._runs = np.empty((2, CHUNK_SIZE // 2 + 1), np.int64)  # at most every other byte's
        self._scores = np.empty(CHUNK_SIZE, np.uint8)
        self._values, self._remoteness = np.empty((2, CHUNK_SIZE), np.int8)

    def rows(self, tier: Tier, blocks: Bytes, reached: Bytes, layouts: range) -> Rows:
        """The rows of a chunk of layouts. `reached` has a bit for each byte of the blocks."""
        start, end = layouts.start, layouts.stop
        words = reached[start * tier.area // 8 : end * tier.area // 8].view(np.uint16)
        flags = words & np.uint16((1 << min(tier.cols, LANES)) - 1)  # a short row is padded
        tallies = np.zeros(SCORES, np.int64)
        count, runs = _list(
            self._board, tier, blocks, flags, self._runs, self._scores, tallies, start, end
        )
        starts, offsets = self._runs[:, :runs]

        face_swaps = 1 << min(tier.tiles, 2)
        positions = tallies * face_swaps
        scores = np.flatnonzero(positions).astype(np.uint8)
        kinds = zip(*(column.tolist() for column in self._explain(tier, scores)), strict=True)
        census = dict(zip(kinds, positions[scores].tolist(), strict=True))
        values, remoteness = self._explain(tier, self._scores[:count])
        return RowsInRuns(tier.tiles, KeyRuns(starts, offsets, count), values, remoteness, census)

    def _explain(self, tier: Tier, scores: Bytes) -> tuple[SmallInts, SmallInts]:
        _explain(scores, tier.tiles, self._board.cells, self._values, self._remoteness)
        return self._values[: len(scores)], self._remoteness[: len(scores)]


@kernel
def _explain(
    scores: Bytes, tiles: int, cells: int, values: SmallInts, remoteness: SmallInts
) -> None:
    for row in range(len(scores)):
        values[row], remoteness[row] = meaning(scores[row], tiles, cells)


@kernel
def _list(
    board: BoardTables,
    tier: Tier,
    blocks: Bytes,
    reached: Flags,
    runs: Ints,
    scores: Bytes,
    tallies: Ints,
    start: int,
    end: int,
) -> tuple[int, int]:
    """Lists the least key of each reached class, and tallies the turned images of each score.

    `runs` gets the starts and offsets of `KeyRuns`. Returns the numbers of rows and of runs.
    """
    maps = np.empty(2 * MOST_FACES, np.uint8)
    turns, words, counts = len(board.images), tier.area // LANES, (0, 0)
    for index in range(start, end):
        crosses, noughts = layout_at(board, tier, index)
        fixing = _fixing_turns(board, crosses, noughts)
        if not fixing:
            continue
        block, flags = blocks[index * tier.area :], reached[(index - start) * words :][:words]
        if fixing > 1:  # these rows have fewer images than the last line gives every row
            _tally_flagged(tallies, block, flags, turns // fixing)
            _drop_images(flags, maps, board, tier, crosses, noughts)
            _tally_flagged(tallies, block, flags, -turns)
        first_key = (
            board.in_key[crosses] << board.key_width | board.in_key[noughts]
        ) << board.key_width
        counts = _list_block(runs, scores, counts, block, flags, first_key, min(tier.cols, LANES))
    _tally(tallies, scores[: counts[0]], turns)
    return counts


@inlined_no_alloc
def _list_block(
    runs: Ints,
    scores: Bytes,
    counts: tuple[int, int],
    block: Bytes,
    flags: Flags,
    first_key: int,
    step: int,
) -> tuple[int, int]:
    """Appends the flagged rows. Each vector of the block covers `step` keys."""
    (row, run), starts, offsets = counts, runs[0], runs[1]
    offset = -1  # of the run in hand. No key is less than its row, so a block begins a new one
    for word in range(len(flags)):
        key, at, lanes = first_key + word * step, word * LANES, flags[word]
        if lanes == _ALL_LANES:
            starts[np.uint64(run)], offsets[np.uint64(run)] = row, key - row
            run, offset = run + (key - row != offset), key - row
            store(scores, row, load(block, at, LANES))
            row += LANES
        elif lanes:
            # With no branch: what is not counted, the next lane overwrites.
            # An unsigned index needs no test for counting from the end.
            for lane in range(LANES):
                flag, own = lanes >> lane & 1, key + lane - row
                starts[np.uint64(run)], offsets[np.uint64(run)] = row, own
                scores[np.uint64(row)] = block[np.uint64(at + lane)]
                row, run, offset = (
                    row + flag,
                    run + (flag & (own != offset)),
                    own if flag else offset,
                )
    return row, run


@inlined_no_alloc
def _tally(tallies: Ints, scores: Bytes, weight: int) -> None:
    """A vectorised pass for each of the few scores is quicker than adding the rows one by one."""
    for first in range(0, len(scores), _COUNTED_AT_ONCE):
        some = scores[first : first + _COUNTED_AT_ONCE]
        least = most = some[0]
        for row in range(len(some)):
            least, most = min(least, some[row]), max(most, some[row])
        for score in range(least, most + 1):
            count = np.uint16(0)
            for row in range(len(some)):
                count = np.uint16(count + (some[row] == np.uint8(score)))
            tallies[score] += count * weight


@inlined_no_alloc
def _tally_flagged(tallies: Ints, block: Bytes, flags: Flags, weight: int) -> None:
    for at in range(len(flags) * LANES):
        if flags[at // LANES] >> at % LANES & 1:
            tallies[block[at]] += weight


@inlined_no_alloc
def _fixing_turns(board: BoardTables, crosses: int, noughts: int) -> int:
    """How many turns leave the layout as it is, or 0 if one gives a lesser layout."""
    fixing = 0
    for turn in range(len(board.images)):
        if turned(board, crosses, turn) == crosses:
            if turned(board, noughts, turn) < noughts:
                return 0
            fixing += turned(board, noughts, turn) == noughts
    return fixing


@inlined_no_alloc
def _drop_images(
    flags: Flags, maps: Bytes, board: BoardTables, tier: Tier, crosses: int, noughts: int
) -> None:
    """A symmetric layout's block holds some classes more than once: keeps the least of each."""
    for turn in range(1, len(board.images)):
        if turned(board, crosses, turn) == crosses and turned(board, noughts, turn) == noughts:
            map_faces(maps, 0, board, crosses, 0, 0, turn)
            map_faces(maps, MOST_FACES, board, noughts, 0, 0, turn)
            for row in range(tier.rows):
                for col in range(tier.cols):
                    at = row * tier.pitch + col
                    has_lesser = maps[row] * tier.pitch + maps[MOST_FACES + col] < at
                    flags[at // LANES] &= ~(has_lesser << at % LANES)
