"""The rows that pass a filter: in the table's order, or shuffled by a seed.

The `Rows` that are picked may be of any tiers, in any order.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from solver.analysis.export.filters import Filter
from solver.analysis.scanning import scan
from solver.model.hashing import scrambled
from solver.model.rows import Piece, Rows
from solver.runtime.progress import Progress
from solver.store.stored_table import StoredTable

_LAST_LOT = np.iinfo(np.uint64).max


def in_order(table: StoredTable, tiers: Iterable[int], wanted: Filter) -> Iterator[Rows]:
    for tier in tiers:
        for rows in table.chunks(tier):
            yield rows.select(wanted.of_rows(rows))


def shuffled(
    table: StoredTable,
    tiers: Iterable[int],
    wanted: Filter,
    seed: int,
    needed: int,
    progress: Progress,
) -> Iterator[Rows]:
    """Each pass over the table gives the next rows of the shuffle, about `needed` or more.

    A row's *lot* is its place in the shuffle. It depends only on its key and the seed, so
    threads and row groups play no part.
    """
    pieces, rows = table.pieces(*tiers), table.tuning.scan_rows
    salt = int(np.random.default_rng(seed).integers(_LAST_LOT, dtype=np.uint64))
    least = 0
    while True:
        draw = _Draw(wanted, salt, least, min(needed, rows), table.valuation.blank(0, 0))
        for picks in scan("Sampling", pieces, draw.of, rows, progress):
            draw.add(picks)
        yield draw.lowest
        if len(draw.lowest.keys) < draw.size or draw.most == _LAST_LOT:
            return
        least, needed = draw.most + 1, needed * 16


class _Draw:
    """Keeps the rows with the lowest lots, from `least` up."""

    def __init__(self, wanted: Filter, salt: int, least: int, size: int, no_rows: Rows) -> None:
        self._wanted, self._salt, self._least = wanted, salt, least
        self.size, self.most, self.lowest = size, int(_LAST_LOT), no_rows

    def of(self, pieces: list[Piece]) -> Rows:
        """The rows that may yet be among them. Safe on any thread."""
        found = []
        for piece in pieces:
            for rows in piece.load():
                lots = scrambled(rows.keys, self._salt)
                is_low = (self._least <= lots) & (lots <= self.most)
                found.append(rows.select(np.flatnonzero(is_low & self._wanted.of_rows(rows))))
        return self._lowest_of(found)

    def add(self, rows: Rows) -> None:
        self.lowest = self._lowest_of([self.lowest, rows])
        if len(self.lowest.keys) == self.size:
            self.most = int(scrambled(self.lowest.keys[-1:], self._salt)[0])

    def _lowest_of(self, groups: list[Rows]) -> Rows:
        columns = zip(*(rows.arrays() for rows in groups), strict=True)
        rows = Rows(0, *map(np.concatenate, columns))
        return rows.select(scrambled(rows.keys, self._salt).argsort(kind="stable")[: self.size])
