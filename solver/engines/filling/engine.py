"""Fills whole tables, a layer of blocks at a time, for a table's rows or for the value alone."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from games.kit.game import LOSS, WIN, Value
from solver.engines.filling import kernels
from solver.engines.filling.description import Filling, memory_needed
from solver.engines.filling.kernels import (
    WORD_CELLS,
    WORD_POSITIONS,
    Elements,
    Marking,
    Masks,
    count_losses,
)
from solver.engines.filling.listing import shards
from solver.engines.vectors import CACHE_LINE, Bytes, aligned
from solver.keys import NARROW_BITS
from solver.rows import Ints, Rows, Shard
from solver.runtime.job import Job
from solver.runtime.machine import require_memory
from solver.runtime.progress import Stage

_UNIT_BYTES = 1 << 21  # a few milliseconds of work, and a whole number of groups
_WORDS_COUNTED_AT_ONCE = 1 << 22


class FillingEngine:
    """Solves with a byte a position. Too little memory is refused before any is taken."""

    name = "filling"
    runs_on_cluster = False

    def __init__(self, filling: Filling, job: Job) -> None:
        needed = memory_needed(filling, job.workers.threads)
        require_memory(needed, job.memory, job.workers.held_back)
        self._filling, self._job = filling, job

    def has_loops(self) -> bool:
        return False

    def key_bits(self) -> int:
        return NARROW_BITS

    def waves(self) -> Iterator[Sequence[Shard]]:
        reached = _find_reached(self._filling, self._job)
        yield shards(self._filling, self._scores, reached, self._job)

    def start(self) -> Rows:
        index = self._filling.starts[0]
        key = self._filling.state(index)
        values, remoteness = kernels.unpack_scores(self._scores[index : index + 1])
        census = {(values.item(), remoteness.item()): len(self._filling.starts)}
        return Rows(key.bit_count(), np.array([key], np.int64), values, remoteness, census=census)

    @cached_property
    def _scores(self) -> Bytes:
        filling = self._filling
        masks = kernels.masks_on_bytes(filling.masks)
        solve = partial(kernels.solve_scores, masks, kernels.final_score(filling.stuck_value))
        return _fill(
            aligned(1 << filling.table_cells, np.uint8), masks, solve, self._job, "Solving"
        )


class ValueAndCounts(NamedTuple):
    """The start's value, and counts of the positions that play reaches."""

    value: Value
    positions: int
    wins: int
    losses: int


def solve_value(filling: Filling, job: Job) -> ValueAndCounts:
    """Solves with a bit a position, or with two if play does not reach them all."""
    needed = memory_needed(filling, job.workers.threads, value_only=True)
    require_memory(needed, job.memory, job.workers.held_back)
    reached = np.empty(0, np.int64) if filling.reaches_every_index else _find_reached(filling, job)
    lost = _find_bits(filling, kernels.marking_wins(filling), job, "Solving")
    units = [
        partial(count_losses, lost, reached, first, min(first + _WORDS_COUNTED_AT_ONCE, len(lost)))
        for first in range(0, len(lost), _WORDS_COUNTED_AT_ONCE)
    ]
    positions, losses = map(sum, zip(*job.workers.run(units), strict=True))
    word, bit = divmod(filling.starts[0], WORD_POSITIONS)
    value = LOSS if lost.item(word) >> bit & 1 else WIN
    return ValueAndCounts(value, positions, positions - losses, losses)


def _find_reached(filling: Filling, job: Job) -> Ints:
    """Returns a bit for each index, from the last to the first, which is set if play gets there."""
    if filling.reaches_every_index:
        return np.full(1 << filling.table_cells - WORD_CELLS, -1, np.int64)
    return _find_bits(filling, kernels.marking_reached(filling), job, "Finding positions")


def _find_bits(filling: Filling, marking: Marking, job: Job, stage: str) -> Ints:
    masks = kernels.masks_on_words(filling.masks)
    table = aligned(1 << filling.table_cells - WORD_CELLS, np.int64)
    return _fill(table, masks, partial(kernels.solve_bits, masks, marking), job, stage)


def _fill(
    table: Elements, masks: Masks, solve: Callable[..., None], job: Job, stage: str
) -> Elements:
    """Runs a kernel on every block of the table, from the top layer down, and returns the table."""
    group_length = masks.block_length * CACHE_LINE // table.itemsize
    unit_blocks = _UNIT_BYTES // (masks.block_length * table.itemsize)

    def work(blocks: Ints) -> int:
        group, spare = aligned(2 * group_length, table.dtype).reshape(2, -1)
        solve(table, blocks, group, spare)
        return len(blocks)

    layer_of = np.bitwise_count(np.arange(len(table) // masks.block_length, dtype=np.uint32))
    solved = Stage(stage, len(layer_of), job.progress)
    solved.advance(0)
    for layer in range(int(layer_of[-1]), -1, -1):
        blocks = np.flatnonzero(layer_of == layer)
        firsts = range(0, len(blocks), unit_blocks)
        units = [partial(work, blocks[first : first + unit_blocks]) for first in firsts]
        for _, finished in job.workers.each(units):
            solved.advance(finished)
    return table
