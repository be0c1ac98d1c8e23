"""Numbers a table's rows from 0, and finds them by key with a search of its own."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints, Piece, Rows
from solver.values.base import Valuation

ABSENT = -1
_BYTES_CACHED = 400 << 20


class RowIndex:
    """Safe on any thread."""

    def __init__(
        self, pieces: Sequence[Piece], last_keys: Mapping[Piece, int], valuation: Valuation
    ):
        self._valuation = valuation
        sizes = [piece.most_rows for piece in pieces]
        #: The number of each piece's first row.
        self.firsts = dict(zip(pieces, itertools.accumulate(sizes, initial=0), strict=False))
        self.tiers = {
            tier: list(some) for tier, some in itertools.groupby(pieces, lambda p: p.tier)
        }
        self._last_keys = {
            tier: np.array([last_keys[piece] for piece in some], np.int64)
            for tier, some in self.tiers.items()
        }
        largest = max(sizes) * sum(array.nbytes for array in valuation.blank(0, 1).arrays())
        self.rows_of = functools.lru_cache(_BYTES_CACHED // largest)(_load)

    def find(self, tiers: Ints, keys: Ints) -> tuple[Ints, Rows]:
        """Each key's row number, or ABSENT, and what the row holds."""
        numbers = np.full(len(keys), ABSENT, np.int64)
        held = self._valuation.blank(0, len(keys))
        for piece, which in self._by_piece(tiers, keys):
            rows, wanted = self.rows_of(piece), keys[which]
            at = rows.keys.searchsorted(wanted)
            numbers[which] = np.where(rows.keys[at] == wanted, self.firsts[piece] + at, ABSENT)
            held.fill(which, rows.select(at))
        return numbers, held

    def pick(self, tier: int, numbers: Ints) -> Rows:
        """Some of a tier's rows, by their ascending numbers within it."""
        picked, first = self._valuation.blank(tier, len(numbers)), 0
        for piece in self.tiers[tier]:
            low, high = numbers.searchsorted([first, first + piece.most_rows])
            if low < high:
                rows = self.rows_of(piece).select(numbers[low:high] - first)
                picked.fill(slice(low, high), rows)
            first += piece.most_rows
        return picked

    def spread(self, count: int) -> Ints:
        """The keys of some evenly spaced rows."""
        pieces, firsts = list(self.firsts), np.array(list(self.firsts.values()))
        numbers = np.linspace(0, firsts[-1] + pieces[-1].most_rows - 1, count, dtype=np.int64)
        places = zip(numbers, firsts.searchsorted(numbers, side="right") - 1, strict=True)
        return np.array([self.rows_of(pieces[at]).keys[n - firsts[at]] for n, at in places])

    def _by_piece(self, tiers: Ints, keys: Ints) -> Iterator[tuple[Piece, NDArray[np.intp]]]:
        """The pieces that can hold the keys, each with the indices of its own in key order."""
        for tier in filter(self.tiers.__contains__, np.unique(tiers).tolist()):
            which = np.flatnonzero(tiers == tier)
            which = which[keys[which].argsort()]
            ends = keys[which].searchsorted(self._last_keys[tier], side="right")
            starts = np.append(0, ends)
            for at in np.flatnonzero(np.diff(starts)).tolist():
                yield self.tiers[tier][at], which[starts[at] : ends[at]]


def _load(piece: Piece) -> Rows:
    (rows,) = piece.load()
    return rows
