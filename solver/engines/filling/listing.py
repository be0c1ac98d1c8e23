"""Turns the table of scores into rows in the order of tier and key, and counts their positions.

Here the bits of an index are `| slab | stretch | low |`. A shard is one tier of one slab. Within a
stretch, a tier's positions are the lows that have some one number of cells, and those are listed in
advance. A symmetry moves each cell on its own, so the image of an index is the union of the images
of its slab, its stretch and its low. A position is a row if none of its images is less than it.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.engines.filling.description import Filling
from solver.engines.filling.kernels import (
    SCORES,
    WORD_CELLS,
    WORD_POSITIONS,
    as_words,
    reached_word,
    unpack_scores,
)
from solver.engines.vectors import CACHE_LINE, Bytes, census_of, count_bits, unions
from solver.rows import Ints, Rows, Shard
from solver.runtime.jit import inlined_no_alloc, kernel, prefetch
from solver.runtime.job import Job

_LOW_CELLS, _SLAB_CELLS = 12, 23
_LOWS = 1 << _LOW_CELLS
_CHUNK_ROWS = 1 << 16
_TALLIES = 4  # neighbours mostly score alike, and would wait on each other to add to one tally
_NOT_LEAST = 16  # more than the symmetries of any grid
#: Word `n` has a bit for each of a word's positions that fills `n` of the word's cells.
_BY_CELLS = as_words(np.bitwise_count(np.arange(WORD_POSITIONS)) == np.c_[: WORD_CELLS + 1])


class _Lookups(NamedTuple):
    """The arrays that all slabs share. Images have a row for each symmetry, the identity first."""

    #: The lows with `n` cells are `lows[ends[n] : ends[n + 1]]`, ascending.
    lows: NDArray[np.uint16]
    ends: Ints
    low_images: Ints  # in the order of `lows`
    stretch_images: Ints
    #: This is indexed by the number of symmetries that leave a state as it is.
    class_sizes: Ints


class _Slab(NamedTuple):
    lookups: _Lookups
    images: Ints  # the images of the slab's first state
    scores: Bytes
    reached: Ints

    @property
    def first_tier(self) -> int:
        return int(self.images[0]).bit_count()


def shards(filling: Filling, scores: Bytes, reached: Ints, job: Job) -> list[Shard]:
    """Returns the shards of the whole table, in the order of tier and key."""
    images = np.zeros((len(filling.images), filling.table_cells), np.int64)
    images[:, : filling.live_cells] = filling.images
    cell_counts = np.bitwise_count(np.arange(_LOWS))
    lows = np.argsort(cell_counts, kind="stable")
    lookups = _Lookups(
        lows.astype(np.uint16),
        cell_counts[lows].searchsorted(np.arange(_LOW_CELLS + 2)),
        np.ascontiguousarray(unions(images[:, :_LOW_CELLS])[:, lows]),
        unions(images[:, _LOW_CELLS:_SLAB_CELLS]),
        len(images) // np.arange(_NOT_LEAST).clip(1),
    )
    slab_images = np.ascontiguousarray(unions(images[:, _SLAB_CELLS:]).T | filling.always_filled)
    slab_scores = scores.reshape(len(slab_images), -1)
    slab_reached = reached.reshape(len(slab_images), -1)[::-1]
    slabs = [
        _Slab(lookups, *each) for each in zip(slab_images, slab_scores, slab_reached, strict=True)
    ]
    bounds = job.workers.run([partial(_most_rows, slab) for slab in slabs])
    found = [
        Shard(slab.first_tier + cells, most, partial(_load, slab, cells, most))
        for slab, by_cells in zip(slabs, bounds, strict=True)
        for cells, most in enumerate(by_cells)
        if most
    ]
    return sorted(found, key=lambda shard: shard.tier)


def _most_rows(slab: _Slab) -> list[int]:
    """Returns an upper bound on the rows in each of the slab's tiers."""
    counts = np.zeros(_SLAB_CELLS + 1, np.int64)
    _count_candidates(slab, counts)
    return counts.tolist()


def _load(slab: _Slab, cells: int, most_rows: int) -> Iterator[Rows]:
    room = min(most_rows, _CHUNK_ROWS) + _LOWS
    keys, scores = np.empty(room, np.int64), np.empty(room, np.uint8)
    self_symmetries, chosen = np.empty((2, _LOWS), np.int64)
    stretch = 0
    while stretch < len(slab.scores) // _LOWS:
        tallies = np.zeros((_TALLIES, SCORES), np.int64)
        stretch, count = _list(slab, cells, stretch, keys, scores, tallies, self_symmetries, chosen)
        if count:
            census = census_of(tallies.sum(axis=0), unpack_scores)
            tier = slab.first_tier + cells
            yield Rows(tier, keys[:count], *unpack_scores(scores[:count]), census=census)


@kernel
def _count_candidates(slab: _Slab, counts: Ints) -> None:
    words = _LOWS // WORD_POSITIONS
    for stretch in range(len(slab.scores) // _LOWS):
        if _may_hold_keys(slab, stretch):
            for word in range(stretch * words, (stretch + 1) * words):
                flags, first = reached_word(slab.reached, word), count_bits(word)
                for cells in range(WORD_CELLS + 1):
                    counts[first + cells] += count_bits(flags & _BY_CELLS[cells])


@kernel
def _list(
    slab: _Slab,
    cells: int,
    first: int,
    keys: Ints,
    scores: Bytes,
    tallies: Ints,
    self_symmetries: Ints,
    chosen: Ints,
) -> tuple[int, int]:
    """Lists a chunk of rows from stretch `first` on. Returns the next stretch and their count."""
    lookups, stretches = slab.lookups, len(slab.scores) // _LOWS
    last_index = len(slab.scores) - 1
    count = np.uint64(0)  # an unsigned index spares numba its test for a negative one
    for stretch in range(first, stretches):
        if count >= _CHUNK_ROWS:
            return stretch, int(count)
        low_cells = cells - count_bits(stretch)
        if not (0 <= low_cells <= _LOW_CELLS and _may_hold_keys(slab, stretch)):
            continue
        _prefetch_scores(slab, stretch, low_cells)
        start, end = lookups.ends[low_cells], lookups.ends[low_cells + 1]
        lows, low_keys = lookups.lows[start:end], lookups.low_images[0, start:end]
        high_key = _high_image(slab, stretch, 0)
        for place in range(_choose_least(slab, stretch, start, end, self_symmetries, chosen)):
            at = np.uint64(chosen[place])
            index = stretch << _LOW_CELLS | lows[at]
            empty = last_index - index
            flag = slab.reached[np.uint64(empty >> WORD_CELLS)] >> (empty & WORD_POSITIONS - 1) & 1
            score = slab.scores[np.uint64(index)]
            keys[count], scores[count] = high_key | low_keys[at], score
            tallies[place & _TALLIES - 1, score] += (
                flag * lookups.class_sizes[np.uint64(self_symmetries[at])]
            )
            count += np.uint64(flag)  # a row that play does not reach is overwritten
    return stretches, int(count)


@inlined_no_alloc
def _prefetch_scores(slab: _Slab, stretch: int, low_cells: int) -> None:
    """Asks for a tier's scores early, as they are too scattered for the CPU to foresee."""
    for low in range(0, _LOWS, CACHE_LINE):
        if 0 <= low_cells - count_bits(low) <= count_bits(CACHE_LINE - 1):
            prefetch(slab.scores, stretch << _LOW_CELLS | low)


@inlined_no_alloc
def _choose_least(
    slab: _Slab, stretch: int, start: int, end: int, self_symmetries: Ints, chosen: Ints
) -> int:
    """Lists in `chosen` the lows of a range that make a least image, and returns their count.

    `self_symmetries` gets the number of symmetries that leave each of those positions as it is.
    """
    low_images, high_key = slab.lookups.low_images, _high_image(slab, stretch, 0)
    low_keys = low_images[0, start:end]
    for at in range(end - start):
        self_symmetries[at] = 1
    for symmetry in range(1, len(low_images)):
        high_image, images = _high_image(slab, stretch, symmetry), low_images[symmetry, start:end]
        if high_image <= high_key | low_images[0, -1]:
            for at in range(end - start):
                key, image = high_key | low_keys[at], high_image | images[at]
                self_symmetries[at] += _NOT_LEAST if image < key else int(image == key)
    count = np.uint64(0)
    for at in range(end - start):
        chosen[count] = at
        count += np.uint64(self_symmetries[at] < _NOT_LEAST)
    return np.int64(count)  # type: ignore[return-value]


@inlined_no_alloc
def _may_hold_keys(slab: _Slab, stretch: int) -> bool:
    """Returns False if some symmetry takes every one of the stretch's states to a lesser one."""
    least_state = _high_image(slab, stretch, 0)
    for symmetry in range(1, len(slab.images)):
        if (
            _high_image(slab, stretch, symmetry) | slab.lookups.low_images[symmetry, -1]
            < least_state
        ):
            return False
    return True


@inlined_no_alloc
def _high_image(slab: _Slab, stretch: int, symmetry: int) -> int:
    return slab.images[symmetry] | slab.lookups.stretch_images[symmetry, stretch]
