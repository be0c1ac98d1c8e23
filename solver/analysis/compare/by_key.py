"""Matches tables whose keys, tiers and symmetries are the same, by reading them side by side."""

import functools
from collections.abc import Iterator, Sequence

from solver.analysis.compare.tally import EXAMPLES, Example, Tally
from solver.analysis.scanning import rules_for, scan
from solver.rows import Ints, Piece, Rows
from solver.rules.plain import PlainRules, Rules
from solver.runtime.progress import Progress
from solver.tables.stored import StoredTable


def tally_by_key(
    first: StoredTable, others: Sequence[StoredTable], progress: Progress
) -> list[Tally]:
    """Compares each of the others with the first, which is read once for them all."""
    tallies = [Tally() for _ in others]
    if others:
        work = functools.partial(_tally, rules_for(first, len(first), progress), others)
        rows = 2 * first.tuning.scan_rows  # as each unit rereads a row group of each other table
        for found in scan("Comparing", first.pieces(*first.tiers), work, rows, progress):
            for tally, more in zip(tallies, found, strict=True):
                tally.absorb(more)
    return tallies


def _tally(rules: Rules, others: Sequence[StoredTable], pieces: list[Piece]) -> list[Tally]:
    tallies = [Tally() for _ in others]
    cursors = [_Cursor(other) for other in others]
    for piece in pieces:
        for rows in piece.load():
            sizes = rules.class_sizes(rows.keys)
            for tally, cursor in zip(tallies, cursors, strict=True):
                for theirs in cursor.beside(rows):
                    _merge(tally, rows, sizes, theirs, compiled=not isinstance(rules, PlainRules))
    return tallies


def _merge(tally: Tally, rows: Rows, sizes: Ints, theirs: Rows, compiled: bool) -> None:
    if compiled:
        from solver.analysis.compare.merge import merge  # imports numba

        changed = merge(rows.keys, rows.values, sizes, theirs.keys, theirs.values, tally.counts)
        if not changed or len(tally.examples) == EXAMPLES:
            return
    at = theirs.keys[:-1].searchsorted(rows.keys)
    shared, others = theirs.keys[at] == rows.keys, theirs.values[at]
    if not compiled:
        tally.count(rows.values[shared], others[shared], sizes[shared])
    differing = rows.keys[shared & (rows.values != others)][:EXAMPLES].tolist()
    tally.note(Example(rows.tier, key, key, key, key) for key in differing)


class _Cursor:
    """Follows another table's rows as they ascend."""

    def __init__(self, table: StoredTable) -> None:
        self._table = table
        self._tier: int | None = None
        self._chunks: Iterator[Rows] = iter(())
        self._chunk: Rows | None = None

    def beside(self, rows: Rows) -> Iterator[Rows]:
        """The chunks that may share a key with the rows."""
        if rows.tier != self._tier:
            self._tier = rows.tier
            self._chunks = self._table.chunks_from(rows.tier, int(rows.keys[0]))
            self._chunk = next(self._chunks, None)
        while self._chunk and self._chunk.keys[0] <= rows.keys[-1]:
            yield self._chunk
            if self._chunk.keys[-1] > rows.keys[-1]:
                break
            self._chunk = next(self._chunks, None)
