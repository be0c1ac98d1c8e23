"""The two ways in: an engine that gives a table's rows, and a solve for the value alone."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from games.kit.game import LOSS, WIN, Value
from solver.engines.filling.bits import count_losses
from solver.engines.filling.costs import memory_needed
from solver.engines.filling.description import Filling
from solver.engines.filling.listing import pieces
from solver.engines.filling.moves import WORD_POSITIONS, Bytes
from solver.engines.filling.passes import find_losses, find_reached, find_scores
from solver.engines.filling.scores import outcomes
from solver.rows import Piece, Rows
from solver.runtime.job import Job
from solver.runtime.machine import require_memory

_WORDS_COUNTED_AT_ONCE = 1 << 22


class FillingEngine:
    """Raises `ResourceError`, before it allocates anything, if the job has too little memory."""

    name = "filling"
    runs_on_cluster = False

    def __init__(self, filling: Filling, job: Job) -> None:
        needed = memory_needed(filling, job.workers.threads)
        require_memory(needed, job.memory, job.workers.held_back)
        self._filling, self._job = filling, job

    def has_loops(self) -> bool:
        return False

    def waves(self) -> Iterator[Sequence[Piece]]:
        reached = find_reached(self._filling, self._job)
        yield pieces(self._filling, self._scores, reached, self._job)

    def start(self) -> Rows:
        index = self._filling.starts[0]
        key = self._filling.state(index)
        values, remoteness = outcomes(self._scores[index : index + 1])
        census = {(values.item(), remoteness.item()): len(self._filling.starts)}
        return Rows(key.bit_count(), np.array([key], np.int64), values, remoteness, census=census)

    @cached_property
    def _scores(self) -> Bytes:
        return find_scores(self._filling, self._job)


class ValueAndCounts(NamedTuple):
    """The start's value, and counts of the positions that play reaches."""

    value: Value
    positions: int
    wins: int
    losses: int


def solve_value(filling: Filling, job: Job) -> ValueAndCounts:
    """Takes a bit a position, or two if play does not reach them all. Raises as the engine does."""
    needed = memory_needed(filling, job.workers.threads, value_only=True)
    require_memory(needed, job.memory, job.workers.held_back)
    reached = np.empty(0, np.int64) if filling.reaches_every_index else find_reached(filling, job)
    lost = find_losses(filling, job)
    units = [
        partial(count_losses, lost, reached, first, min(first + _WORDS_COUNTED_AT_ONCE, len(lost)))
        for first in range(0, len(lost), _WORDS_COUNTED_AT_ONCE)
    ]
    positions, losses = map(sum, zip(*job.workers.run(units), strict=True))
    word, bit = divmod(filling.starts[0], WORD_POSITIONS)
    value = LOSS if lost.item(word) >> bit & 1 else WIN
    return ValueAndCounts(value, positions, positions - losses, losses)
