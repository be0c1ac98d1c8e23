"""What units of work return: small descriptions of the data that they left in scratch."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.engines.general.packing import BLOCK, FIRST_KEY
from solver.rows import Ints

LAST_KEY = (1 << 63) - 1


class Extent(NamedTuple):
    """A range of 64-bit words in a scratch file."""

    file: str
    first_word: int
    words: int
    checksum: int


class Array(NamedTuple):
    extent: Extent
    dtype: str
    shape: tuple[int, ...]


class Overlap(NamedTuple):
    """The blocks of a run that overlap a range of keys."""

    extent: Extent
    most_keys: int


class Run(NamedTuple):
    """Distinct keys of one tier, ascending and packed."""

    file: str
    first_word: int
    size: int
    directory: bytes

    def blocks(self) -> Ints:
        return np.frombuffer(self.directory, np.int64).reshape(-1, 3)

    def first_key(self) -> int:
        return int(self.blocks()[0, FIRST_KEY])

    def last_key(self) -> int:
        return int(self.blocks()[-1, FIRST_KEY])

    def whole(self) -> Overlap:
        return self._overlap(self.blocks(), 0, -1)

    def block(self, number: int) -> Overlap:
        return self._overlap(self.blocks(), number, number + 1)

    def overlaps(self, lows: Sequence[int]) -> Iterator[tuple[int, Overlap]]:
        """For key ranges that begin at `lows`: each that overlaps this run, and its blocks."""
        if len(lows) == 1:
            yield 0, self.whole()
            return
        blocks = self.blocks()
        firsts, last = blocks[:-1, FIRST_KEY], blocks[-1, FIRST_KEY]
        starts = (firsts.searchsorted(lows, "right") - 1).clip(0).tolist()
        stops = [*firsts.searchsorted(lows[1:]).tolist(), len(firsts)]
        for index, (low, start, stop) in enumerate(zip(lows, starts, stops, strict=True)):
            if start < stop and low <= last:
                yield index, self._overlap(blocks, start, stop)

    def _overlap(self, blocks: Ints, start: int, stop: int) -> Overlap:
        _, first_word, before = blocks[start].tolist()
        _, end_word, after = blocks[stop].tolist()
        extent = Extent(
            self.file, self.first_word + first_word, end_word - first_word, after - before
        )
        return Overlap(extent, self.size if stop < 0 else min(self.size, (stop - start) * BLOCK))


class Cut(NamedTuple):
    """How a tier is shared among units."""

    lows: list[int]  # the lowest key of each unit's range
    keys: int  # about this many to a unit
    edges: int  # at most this many to a batch


class Batch(NamedTuple):
    """Consecutive keys of a shard, whose children fit in memory together."""

    parents: int
    edges: int
    runs: dict[int, Run]  # the distinct children, by tier


class Shard(NamedTuple):
    """A key range of one tier, explored."""

    keys: Run
    batches: list[Batch]


class Solved(NamedTuple):
    """A key range of one tier, solved."""

    keys: Run
    outcomes: Array
    #: For each run that asked about this range, the outcomes of its keys there.
    replies: list[Array]


KINDS = (Extent, Array, Run, Cut, Batch, Shard, Solved)


class SolvedRange(NamedTuple):
    """A key range of one tier, wherever its rows are kept."""

    size: int
    first_key: int
    last_key: int
    read: Callable[[], tuple[Ints, NDArray[Any]]]  # its keys and their outcomes


class Solution(NamedTuple):
    tiers: dict[int, list[SolvedRange]]  # in ascending order, as are each one's ranges
    loops: bool  # whether any tier has moves inside it


def runs_of(shards: Sequence[Shard]) -> Iterator[tuple[int, Run]]:
    """Each run that the shards sent, after the tier that it was sent to."""
    return (sent for shard in shards for batch in shard.batches for sent in batch.runs.items())


def runs_within(shards: Sequence[Shard], tier: int) -> list[Run]:
    return [run for to, run in runs_of(shards) if to == tier]


def rows_of(shards: Sequence[Shard]) -> int:
    return sum(shard.keys.size for shard in shards)


def high_of(lows: Sequence[int], index: int) -> int:
    """The last key of the range that begins at `lows[index]`."""
    return lows[index + 1] - 1 if index + 1 < len(lows) else LAST_KEY
