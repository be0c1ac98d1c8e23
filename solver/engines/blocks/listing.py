"""Turns solved blocks into a table's rows, and counts the positions that they stand for."""

import numpy as np
from numpy.typing import NDArray

from solver.engines.blocks.endings import SCORES, meaning
from solver.engines.blocks.faces import MOST_FACES, map_faces
from solver.engines.blocks.layouts import Board, Bytes, Ints, Tier, layout_at, turned
from solver.model.rows import Rows
from solver.runtime.jit import inlined_no_alloc, kernel

#: Bytes of blocks that are listed at once.
CHUNK_SIZE = 1 << 19
_TALLIES = 4  # neighbours mostly score alike, and would queue to add to a single tally


class Lister:
    """Keeps its arrays from one chunk to the next, as fresh memory is slow."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._keys, self._scores = np.empty(CHUNK_SIZE, np.int64), np.empty(CHUNK_SIZE, np.uint8)
        self._values = np.empty(CHUNK_SIZE, np.int8)
        self._remoteness = np.empty(CHUNK_SIZE, np.int32)

    def rows(self, tier: Tier, blocks: Bytes, reached: Bytes, layouts: range) -> Rows:
        """The rows of a chunk of layouts. `reached` has a bit for each byte of the blocks."""
        start, end = layouts.start, layouts.stop
        flags = np.unpackbits(
            reached[start * tier.area // 8 : end * tier.area // 8], bitorder="little"
        )
        tallies = np.zeros((SCORES, _TALLIES), np.int64)
        count = _list(
            self._board, tier, blocks, flags, self._keys, self._scores, tallies, start, end
        )

        face_swaps = 1 << min(tier.tiles, 2)
        positions = tallies.sum(axis=1) * face_swaps
        scores = np.flatnonzero(positions).astype(np.uint8)
        kinds = zip(*(column.tolist() for column in self._explain(tier, scores)), strict=True)
        census = dict(zip(kinds, positions[scores].tolist(), strict=True))
        values, remoteness = self._explain(tier, self._scores[:count])
        return Rows(tier.tiles, self._keys[:count], values, remoteness, census=census)

    def _explain(self, tier: Tier, scores: Bytes) -> tuple[NDArray[np.int8], NDArray[np.int32]]:
        _explain(scores, tier.tiles, self._board.cells, self._values, self._remoteness)
        return self._values[: len(scores)], self._remoteness[: len(scores)]


@kernel
def _explain(
    scores: Bytes, tiles: int, cells: int, values: NDArray[np.int8], remoteness: NDArray[np.int32]
) -> None:
    for row in range(len(scores)):
        values[row], remoteness[row] = meaning(scores[row], tiles, cells)


@kernel
def _list(
    board: Board,
    tier: Tier,
    blocks: Bytes,
    reached: Bytes,
    keys: Ints,
    scores: Bytes,
    tallies: Ints,
    start: int,
    end: int,
) -> int:
    """Lists the least key of each reached class, and tallies the turned images of each score."""
    maps = np.empty(2 * MOST_FACES, np.uint8)
    count = np.uint64(0)  # an unsigned index needs no test for counting from the end
    for index in range(start, end):
        crosses, noughts = layout_at(board, tier, index)
        fixing = _fixing_turns(board, crosses, noughts)
        if not fixing:
            continue
        block, flags = blocks[index * tier.area :], reached[(index - start) * tier.area :]
        images = len(board.images) // fixing
        for row in range(tier.rows):
            row_scores, row_flags = block[row * tier.pitch :], flags[row * tier.pitch :]
            for col in range(tier.cols):
                tallies[row_scores[col], col & _TALLIES - 1] += row_flags[col] * images
        if fixing > 1:
            _drop_images(flags, maps, board, tier, crosses, noughts)
        first_key = (crosses << board.cells | noughts) << board.cells
        for row in range(tier.rows):
            row_scores, row_flags = block[row * tier.pitch :], flags[row * tier.pitch :]
            for col in range(tier.cols):
                keys[count], scores[count] = first_key + row * tier.cols + col, row_scores[col]
                count += row_flags[col]  # or else the next one overwrites it
    return int(count)


@inlined_no_alloc
def _fixing_turns(board: Board, crosses: int, noughts: int) -> int:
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
    flags: Bytes, maps: Bytes, board: Board, tier: Tier, crosses: int, noughts: int
) -> None:
    """A symmetric layout's block holds some classes more than once: keeps the least of each."""
    for turn in range(1, len(board.images)):
        if turned(board, crosses, turn) == crosses and turned(board, noughts, turn) == noughts:
            map_faces(maps, 0, board, crosses, 0, 0, turn)
            map_faces(maps, MOST_FACES, board, noughts, 0, 0, turn)
            for row in range(tier.rows):
                for col in range(tier.cols):
                    at = row * tier.pitch + col
                    flags[at] &= at <= maps[row] * tier.pitch + maps[MOST_FACES + col]
