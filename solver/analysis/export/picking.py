"""The rows that pass a filter: in the table's order, or shuffled by a seed."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from solver.analysis.export.filters import Filter
from solver.analysis.scanning import scan
from solver.model.hashing import scrambled
from solver.model.rows import Piece, Rows
from solver.runtime.progress import Progress
from solver.store.stored_table import StoredTable

#: One picked row. Its lot is its place in the shuffle.
PICK = np.dtype([("lot", "u8"), ("tier", "i8"), ("key", "i8")])
Picks = NDArray[np.void]

_LAST_LOT = np.iinfo(np.uint64).max


def in_order(table: StoredTable, tiers: Iterable[int], wanted: Filter) -> Iterator[Picks]:
    for tier in tiers:
        for rows in table.chunks(tier):
            yield _picks(rows, np.flatnonzero(wanted.of_rows(rows)))


def shuffled(
    table: StoredTable,
    tiers: Iterable[int],
    wanted: Filter,
    seed: int,
    needed: int,
    progress: Progress,
) -> Iterator[Picks]:
    """Each pass over the table gives the next rows of the shuffle, about `needed` or more.

    A row's lot depends only on its key and the seed, so threads and row groups play no part.
    """
    pieces, rows = table.pieces(*tiers), table.tuning.scan_rows
    salt = int(np.random.default_rng(seed).integers(_LAST_LOT, dtype=np.uint64))
    least = 0
    while True:
        draw = _Draw(wanted, salt, least, min(needed, rows))
        for picks in scan("Sampling", pieces, draw.of, rows, progress):
            draw.add(picks)
        yield draw.lowest
        if len(draw.lowest) < draw.size or draw.most == _LAST_LOT:
            return
        least, needed = draw.most + 1, needed * 16


class _Draw:
    """Keeps the rows with the lowest lots, from `least` up."""

    def __init__(self, wanted: Filter, salt: int, least: int, size: int) -> None:
        self._wanted, self._salt, self._least = wanted, salt, least
        self.size, self.most = size, int(_LAST_LOT)
        self.lowest: Picks = np.empty(0, PICK)

    def of(self, pieces: list[Piece]) -> Picks:
        """The rows that may yet be among them. Safe on any thread."""
        found = []
        for piece in pieces:
            for rows in piece.load():
                kept = np.flatnonzero(self._wanted.of_rows(rows))
                lots = scrambled(rows.keys[kept], self._salt)
                low = np.flatnonzero((self._least <= lots) & (lots <= self.most))
                found.append(_picks(rows, kept[low]))
                found[-1]["lot"] = lots[low]
        return self._lowest_of(found)

    def add(self, picks: Picks) -> None:
        self.lowest = self._lowest_of([self.lowest, picks])
        if len(self.lowest) == self.size:
            self.most = int(self.lowest["lot"][-1])

    def _lowest_of(self, groups: list[Picks]) -> Picks:
        picks = np.concatenate(groups)
        return picks[picks["lot"].argsort(kind="stable")[: self.size]]


def _picks(rows: Rows, which: NDArray[np.intp]) -> Picks:
    picks = np.zeros(len(which), PICK)
    picks["tier"], picks["key"] = rows.tier, rows.keys[which]
    return picks
