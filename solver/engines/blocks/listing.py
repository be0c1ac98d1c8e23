"""Turns solved blocks into a table's rows, and counts the positions that they stand for."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from solver.compile.jit import kernel
from solver.engines.blocks.endings import SCORES, meaning
from solver.engines.blocks.faces import MOST_FACES, map_faces
from solver.engines.blocks.inlining import inline
from solver.engines.blocks.layouts import Board, Bytes, Tier, layout_at, turned
from solver.rows import Census, Rows

_CHUNK_SIZE = 1 << 18
_TALLIES = 4  # neighbours mostly score alike, and would queue to add to a single tally


def rows_of(
    board: Board, tier: Tier, blocks: Bytes, reached: Bytes, layouts: range
) -> Iterator[tuple[range, Rows]]:
    """Yields short runs of the layouts with their rows. `reached` has a bit for each byte."""
    runs = tier.cut(_CHUNK_SIZE, layouts)
    room = len(runs[0]) * tier.area
    keys, scores = np.empty(room, np.int64), np.empty(room, np.uint8)
    values, remoteness = np.empty(room, np.int8), np.empty(room, np.int32)
    for run in runs:
        tallies = np.zeros((SCORES, _TALLIES), np.int64)
        listed = np.unpackbits(
            reached[run.start * tier.area // 8 : run.stop * tier.area // 8], bitorder="little"
        )
        count = _list(board, tier, blocks, listed, run.start, run.stop, keys, scores, tallies)
        _explain(scores[:count], tier.tiles, board.cells, values, remoteness)
        census = _census(board, tier, tallies.sum(axis=1))
        yield run, Rows(tier.tiles, keys[:count], values[:count], remoteness[:count], None, census)


def _census(board: Board, tier: Tier, images: NDArray[np.int64]) -> Census:
    scores = np.flatnonzero(images).astype(np.uint8)
    values, remoteness = np.empty(len(scores), np.int8), np.empty(len(scores), np.int32)
    _explain(scores, tier.tiles, board.cells, values, remoteness)
    face_swaps = 1 << min(tier.tiles, 2)
    kinds = zip(values.tolist(), remoteness.tolist(), strict=True)
    return dict(zip(kinds, (images[scores] * face_swaps).tolist(), strict=True))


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
    listed: Bytes,
    start: int,
    end: int,
    keys: NDArray[np.int64],
    scores: Bytes,
    tallies: NDArray[np.int64],
) -> int:
    """Lists the least key of each reached class, and tallies the turned images of each score."""
    maps = np.empty(2 * MOST_FACES, np.uint8)
    count = np.uint64(0)
    for index in range(start, end):
        crosses, noughts = layout_at(board, tier, index)
        fixing = _fixing_turns(board, crosses, noughts)
        if not fixing:
            continue
        block, flags = blocks[index * tier.area :], listed[(index - start) * tier.area :]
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
                count += row_flags[col]
    return int(count)


@inline
def _fixing_turns(board: Board, crosses: int, noughts: int) -> int:
    """How many turns leave the layout as it is, or 0 if one gives a lesser layout."""
    fixing = 0
    for turn in range(len(board.images)):
        if turned(board, crosses, turn) == crosses:
            if turned(board, noughts, turn) < noughts:
                return 0
            fixing += turned(board, noughts, turn) == noughts
    return fixing


@inline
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
