"""The rows that pass a filter: in the table's order, or shuffled by a seed.

The `Rows` that are picked may be of any tiers, in any order.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from solver.analysis.export.filters import Filter
from solver.analysis.scanning import scan
from solver.keys import scrambled
from solver.rows import Piece, Rows
from solver.runtime.progress import Progress
from solver.tables.stored import StoredTable

_LAST_LOT = (1 << 64) - 1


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
    pieces, at_once = table.pieces(*tiers), table.tuning.scan_rows
    salt = int(np.random.default_rng(seed).integers(_LAST_LOT, dtype=np.uint64))
    least, most = 0, _LAST_LOT  # the lots that may yet be among a pass's lowest

    def lowest_of(groups: list[Rows]) -> Rows:
        columns = zip(*(rows.arrays() for rows in groups), strict=True)
        arrays: list[Any] = [np.concatenate(column) for column in columns]
        rows = Rows(0, *arrays)
        return rows.select(scrambled(rows.keys, salt).argsort(kind="stable")[:size])

    def candidates(pieces: list[Piece]) -> Rows:
        found = []
        for rows in itertools.chain.from_iterable(piece.load() for piece in pieces):
            lots = scrambled(rows.keys, salt)
            is_low = (least <= lots) & (lots <= most)
            found.append(rows.select(np.flatnonzero(is_low & wanted.of_rows(rows))))
        return lowest_of(found)

    while True:
        size, lowest = min(needed, at_once), table.valuation.blank(0, 0)
        for rows in scan("Sampling", pieces, candidates, at_once, progress):
            lowest = lowest_of([lowest, rows])
            if len(lowest.keys) == size:
                most = int(scrambled(lowest.keys[-1:], salt)[0])
        yield lowest
        if most == _LAST_LOT:
            return
        least, most, needed = most + 1, _LAST_LOT, needed * 16
