"""Fills whole tables, a layer of blocks at a time, on the job's threads."""

from collections.abc import Callable
from functools import partial

import numpy as np

from solver.engines.filling import bits, scores
from solver.engines.filling.description import Filling
from solver.engines.filling.moves import (
    WORD_CELLS,
    Bytes,
    Elements,
    Moves,
    moves_on_bytes,
    moves_on_words,
)
from solver.engines.vectors import CACHE_LINE, aligned
from solver.rows import Ints
from solver.runtime.job import Job
from solver.runtime.progress import Stage

_UNIT_BYTES = 1 << 21  # a few milliseconds of work, and a whole number of groups


def find_scores(filling: Filling, job: Job) -> Bytes:
    """A score for each index."""
    moves = moves_on_bytes(filling.masks, scores.BLOCK_CELLS)
    solve = partial(scores.solve_scores, moves, scores.final_score(filling.stuck_value))
    return _fill(aligned(1 << filling.table_cells, np.uint8), moves, solve, job, "Solving")


def find_losses(filling: Filling, job: Job) -> Ints:
    """A bit for each index, set if the player to move loses."""
    return _find_bits(filling, bits.marking_wins(filling), job, "Solving")


def find_reached(filling: Filling, job: Job) -> Ints:
    """A bit for each index, from the last to the first, set if play gets there."""
    if filling.reaches_every_index:
        return np.full(1 << filling.table_cells - WORD_CELLS, -1, np.int64)
    return _find_bits(filling, bits.marking_reached(filling), job, "Finding positions")


def _find_bits(filling: Filling, marking: bits.Marking, job: Job, stage: str) -> Ints:
    moves = moves_on_words(filling.masks, bits.BLOCK_CELLS)
    table = aligned(1 << filling.table_cells - WORD_CELLS, np.int64)
    return _fill(table, moves, partial(bits.solve_bits, moves, marking), job, stage)


def _fill(
    table: Elements, moves: Moves, solve: Callable[..., None], job: Job, stage: str
) -> Elements:
    group_length = moves.block_length * CACHE_LINE // table.itemsize
    unit_blocks = _UNIT_BYTES // (moves.block_length * table.itemsize)

    def work(blocks: Ints) -> int:
        group, spare = aligned(2 * group_length, table.dtype).reshape(2, -1)
        solve(table, blocks, group, spare)
        return len(blocks)

    layer_of = np.bitwise_count(np.arange(len(table) // moves.block_length, dtype=np.uint32))
    solved = Stage(stage, len(layer_of), job.progress)
    solved.advance(0)
    for layer in range(int(layer_of[-1]), -1, -1):
        blocks = np.flatnonzero(layer_of == layer)
        firsts = range(0, len(blocks), unit_blocks)
        units = [partial(work, blocks[first : first + unit_blocks]) for first in firsts]
        for _, finished in job.workers.each(units):
            solved.advance(finished)
    return table
