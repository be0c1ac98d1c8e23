"""Shuffles the rows of a large table by their numbers, so that a sample reads few row groups."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from solver.analysis.export.filters import Filter
from solver.keys import grouped, scrambled
from solver.rows import Ints, Piece, Rows
from solver.runtime.machine import thread_count
from solver.runtime.progress import Progress, Stage
from solver.runtime.workers import Workers
from solver.tables.stored import StoredTable

_ROUNDS = 8
_FEWEST_DRAWS, _MOST_DRAWS = 64, 1 << 20


def drawn(
    table: StoredTable,
    tiers: Iterable[int],
    wanted: Filter,
    seed: int,
    draws: int,
    progress: Progress,
) -> Iterator[Rows]:
    """The wanted rows among the first `draws` of the shuffle, and then among ever more."""
    pieces = table.pieces(*tiers)
    firsts = np.cumsum([0, *(piece.most_rows for piece in pieces)])
    total, done = int(firsts[-1]), 0
    salts = np.random.default_rng(seed).integers(1 << 63, size=_ROUNDS).tolist()
    while done < total:
        end = min(done + min(draws, _MOST_DRAWS), total)
        numbers = _permuted(np.arange(done, end, dtype=np.uint64), total, salts)
        homes = firsts.searchsorted(numbers, side="right") - 1
        offsets, groups = numbers - firsts[homes], list(grouped(homes))
        units = [partial(_read, pieces[home], offsets[where]) for home, where in groups]
        picks = table.valuation.blank(0, len(numbers))
        stage = Stage("Sampling", len(units), progress)
        with Workers(thread_count(None)) as workers:
            for index, rows in workers.each(units):
                picks.fill(groups[index][1], rows)
                stage.advance(1)
        yield picks.select(wanted.of_rows(picks))
        done, draws = end, max(end // 4, _FEWEST_DRAWS)


def _read(piece: Piece, offsets: Ints) -> Rows:
    (group,) = piece.load()
    return group.select(offsets)


def _permuted(places: NDArray[np.uint64], total: int, salts: list[int]) -> Ints:
    """A Feistel network permutes a power of 4. What lands past `total` goes through it again."""
    half = np.uint64((total.bit_length() + 1) // 2)
    mask = (np.uint64(1) << half) - np.uint64(1)
    outside = np.arange(len(places))
    while len(outside):
        high, low = places[outside] >> half, places[outside] & mask
        for salt in salts:
            high, low = low, high ^ scrambled(low, salt) & mask
        places[outside] = high << half | low
        outside = outside[places[outside] >= total]
    return places.astype(np.int64)
