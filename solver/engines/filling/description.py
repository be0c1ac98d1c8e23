"""What the engine knows of a game, and what a solve would cost, before anything is compiled."""

import random
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from games.kit.game import Game, Value
from games.kit.grid import bits
from solver.runtime.job import Job
from solver.runtime.machine import (
    COMPILER_BYTES,
    WRITER_BYTES,
    memory_in_use,
    size_text,
    workable_cap,
)

#: A table has at least this many cells, so that it holds whole blocks. No move fills a spare one.
_FEWEST_CELLS = 16

#: This is generous, so that a game that fits before numba is loaded still fits afterwards.
_NUMBA_BYTES = 100 << 20
_THREAD_BYTES = 2 << 20  # the blocks that one thread works on
_INDEX_SHARE = 256  # the lists of blocks and shards are this many times smaller than the tables

#: The general engine makes this many moves in plain Python sooner than numba would load.
_FEW_MOVES = 20_000
#: This engine solves about this many positions while the general engine solves one.
_SPEED_RATIO = 1000
#: With up to this many cells, a pass takes less time than compiling a game's rules would.
_QUICK_CELLS = 26
#: With more cells the values alone would take over 128G, so it is no use advising more memory.
_MOST_CELLS = 40
_SAMPLES, _ENOUGH_HITS, _MOST_TRIES = 4 * _SPEED_RATIO, 8, 500_000


@dataclass(frozen=True)
class Filling:
    """A game on its *live* cells, those that play can change, renumbered from 0 in their order.

    A set of live cells is an *index*. Indexes sort as the states that they stand for do.
    """

    #: The bit of the state that each symmetry takes each live cell to. The identity comes first.
    images: tuple[tuple[int, ...], ...]
    #: The bits that every state has.
    always_filled: int
    masks: tuple[int, ...]
    #: The indexes of the start's images, ascending.
    starts: tuple[int, ...]
    #: The value of a position in which no mask fits.
    stuck_value: Value

    @property
    def live_cells(self) -> int:
        return len(self.images[0])

    @property
    def table_cells(self) -> int:
        return max(self.live_cells, _FEWEST_CELLS)

    @property
    def reaches_every_index(self) -> bool:
        single_cells = sum(mask.bit_count() == 1 for mask in self.masks)
        return self.starts == (0,) and single_cells == self.table_cells

    def state(self, index: int) -> int:
        live = (bit for cell, bit in enumerate(self.images[0]) if index >> cell & 1)
        return self.always_filled | sum(live)


def filling_of(game: Game, masks: Iterable[int], stuck_value: Value, start: int) -> Filling:
    """Describes a game whose `symmetries` are turns of its grid that take every mask to a mask."""
    starts = set(game.symmetries(start))
    masks = {mask for mask in masks if any(not mask & each for each in starts)}
    changing = 0
    for cells in (*masks, *(start ^ each for each in starts)):
        changing |= cells
    live = list(bits(changing))

    def indexes(states: set[int]) -> tuple[int, ...]:
        return tuple(
            sum(1 << cell for cell, bit in enumerate(live) if state & bit)
            for state in sorted(states)
        )

    images = tuple(zip(*map(game.symmetries, live), strict=True)) or ((),)
    return Filling(images, start & ~changing, indexes(masks), indexes(starts), stuck_value)


def memory_needed(filling: Filling, threads: int, *, value_only: bool = False) -> int:
    """Returns the bytes that the whole process would hold at its peak."""
    bit_table = 1 << filling.table_cells - 3
    if value_only:
        tables = bit_table if filling.reaches_every_index else 2 * bit_table
    else:
        tables = 9 * bit_table + threads * WRITER_BYTES
    tables += tables // _INDEX_SHARE
    code = COMPILER_BYTES + (0 if "numba" in sys.modules else _NUMBA_BYTES)
    return memory_in_use() + code + threads * _THREAD_BYTES + tables


def suits(filling: Filling, job: Job, *, value_only: bool = False) -> bool:
    """Tells whether this engine fits the job's memory, and should beat the general one."""
    needed = memory_needed(filling, job.workers.threads, value_only=value_only)
    return needed <= job.memory and is_quicker(filling)


def lack_of_memory(filling: Filling, job: Job) -> str | None:
    """Returns a notice if only a lack of memory keeps this engine from making the table."""
    needed = memory_needed(filling, job.workers.threads)
    if needed <= job.memory or filling.live_cells > _MOST_CELLS or not is_quicker(filling):
        return None
    for_value = memory_needed(filling, job.workers.threads, value_only=True)
    cap, value_cap = (workable_cap(each, job.workers.held_back) for each in (needed, for_value))
    return (
        f"The quick engine for filling games needs about {size_text(cap)} of memory, or "
        f"{size_text(value_cap)} with --value-only, and --memory is {size_text(job.memory)}. "
        "Going on with the general engine, which is far slower."
    )


def is_quicker(filling: Filling) -> bool:
    """Tells whether this engine should be quicker than the general one, given enough memory."""
    share = reached_share(filling)
    if filling.live_cells > _QUICK_CELLS and share * _SPEED_RATIO < 1:
        return False
    moves = sum(1 << filling.live_cells - mask.bit_count() for mask in filling.masks)
    return share * moves / len(filling.images) > _FEW_MOVES


def reached_share(filling: Filling) -> float:
    """Estimates the share of all sets that play reaches, from a sample that is always the same."""
    by_first_cell: dict[int, list[int]] = {}
    for mask in filling.masks:
        by_first_cell.setdefault(mask & -mask, []).append(mask)
    sampler = random.Random(0)
    samples = hits = tries = 0
    while samples < _SAMPLES and hits < _ENOUGH_HITS:
        samples += 1
        index = sampler.getrandbits(filling.live_cells)
        # Play reaches a set if the masks tile what it adds to a start.
        untiled = [index ^ start for start in filling.starts if index & start == start]
        seen = set(untiled)
        while untiled and 0 not in seen:
            cells = untiled.pop()
            masks = by_first_cell.get(cells & -cells, [])
            rests = {cells ^ mask for mask in masks if cells & mask == mask} - seen
            seen |= rests
            untiled += rests
            tries += len(masks)
            if tries > _MOST_TRIES:  # so many tilings are a sign of a dense game
                return (hits + 1) / samples
        hits += 0 in seen
    return hits / samples
