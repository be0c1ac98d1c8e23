"""What a solve would take, worked out before anything is allocated or compiled."""

import random
import sys

from solver.engines.filling.description import Filling
from solver.runtime.job import Job
from solver.runtime.machine import COMPILER_BYTES, memory_in_use, size_text, workable_cap

#: Generous, so that a game that fits before numba is loaded still fits afterwards.
_NUMBA_MEMORY = 100 << 20
_SOLVER_MEMORY = 2 << 20  # a thread's blocks
_WRITER_MEMORY = 20 << 20  # a thread's chunk of rows, and the store's work on it
_INDEX_SHARE = 256  # the lists of blocks and pieces take less than this part of the tables

#: The general engine makes this many moves in plain Python sooner than numba would load.
_FEW_MOVES = 20_000
#: It takes about as long over one position as this engine does over so many.
_SPEED_RATIO = 1000
#: Up to here a pass takes less time than the general engine does to compile a game's rules.
_QUICK_CELLS = 26
#: Past this, more memory is no advice: the values alone would take over 128G.
_MOST_CELLS = 40
_SAMPLES, _ENOUGH_HITS, _MOST_TRIES = 4 * _SPEED_RATIO, 8, 500_000


def memory_needed(filling: Filling, threads: int, *, value_only: bool = False) -> int:
    """Bytes that the whole process would hold at its peak."""
    bit_table = 1 << filling.table_cells - 3
    if value_only:
        tables = bit_table if filling.reaches_every_index else 2 * bit_table
    else:
        tables = 9 * bit_table + threads * _WRITER_MEMORY
    tables += tables // _INDEX_SHARE
    code = COMPILER_BYTES + (0 if "numba" in sys.modules else _NUMBA_MEMORY)
    return memory_in_use() + code + threads * _SOLVER_MEMORY + tables


def suits(filling: Filling, job: Job, *, value_only: bool = False) -> bool:
    """Whether this engine fits the job's memory, and should be quicker than the general one."""
    needed = memory_needed(filling, job.workers.threads, value_only=value_only)
    return needed <= job.memory and is_quicker(filling)


def lack_of_memory(filling: Filling, job: Job) -> str | None:
    """What to say if only memory keeps a table from this engine."""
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
    """Whether this engine should be quicker than the general one, given the memory."""
    share = reached_share(filling)
    if filling.live_cells > _QUICK_CELLS and share * _SPEED_RATIO < 1:
        return False
    moves = sum(1 << filling.live_cells - mask.bit_count() for mask in filling.masks)
    return share * moves / len(filling.images) > _FEW_MOVES


def reached_share(filling: Filling) -> float:
    """About what share of all sets play reaches. The sample is the same every time."""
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
