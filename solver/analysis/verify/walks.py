"""The two ways through a table: every row as play reaches it, or a seeded sample."""

import functools
import threading

import numpy as np
from numpy.typing import NDArray

from solver.analysis.verify.index import RowIndex
from solver.analysis.verify.judge import Judge
from solver.rows import Piece, count_rows
from solver.runtime.progress import Stage
from solver.runtime.workers import Workers

_ROWS_AT_ONCE = 1 << 14


class _RowSet:
    """One bit a row."""

    def __init__(self, rows: int) -> None:
        self._bits = np.zeros(rows // 8 + 1, np.uint8)
        self._writing = threading.Lock()

    def add(self, numbers: NDArray[np.int64]) -> None:
        offsets, bits = numbers >> 3, (1 << (numbers & 7)).astype(np.uint8)
        with self._writing:
            np.bitwise_or.at(self._bits, offsets, bits)

    def among(self, first: int, count: int) -> NDArray[np.bool_]:
        bits = np.unpackbits(self._bits[first >> 3 : (first + count >> 3) + 1], bitorder="little")
        return bits[first & 7 :][:count].view(np.bool_)


def check_every_row(judge: Judge, index: RowIndex, workers: Workers, stage: Stage) -> None:
    """Checks only rows that checked rows lead to, so what is left over is out of play's reach.

    Asking merely for a parent would pass a loop of extra rows that lead to each other.
    """
    total = count_rows(list(index.firsts))
    reached, checked = _RowSet(total), _RowSet(total)
    reached.add(np.array([judge.start()[0]]))

    def waiting(piece: Piece) -> NDArray[np.intp]:
        rows = index.firsts[piece], piece.most_rows
        return np.flatnonzero(reached.among(*rows) & ~checked.among(*rows))

    def check(piece: Piece, batch: int) -> int:
        at = waiting(piece)
        at = at[at // _ROWS_AT_ONCE == batch]
        for children in judge.check(index.rows_of(piece).select(at)):
            reached.add(children)
        checked.add(index.firsts[piece] + at)
        return len(at)

    for pieces in index.tiers.values():
        while units := [
            functools.partial(check, piece, batch)
            for piece in pieces
            for batch in np.unique(waiting(piece) // _ROWS_AT_ONCE).tolist()
        ]:
            for _, count in workers.each(units):
                stage.advance(count)
        for piece in pieces:
            if not (seen := checked.among(index.firsts[piece], piece.most_rows)).all():
                raise judge.unreached(index.rows_of(piece), seen.argmin())


def check_sample(judge: Judge, index: RowIndex, size: int, seed: int, stage: Stage) -> None:
    """Each tier gets an equal share, as far as it has rows: an error near the start costs most."""
    random = np.random.default_rng(seed)
    tiers = sorted(index.tiers.values(), key=count_rows)
    for left, pieces in zip(range(len(tiers), 0, -1), tiers, strict=True):
        share = min(count_rows(pieces), -(-size // left))
        numbers = np.sort(random.choice(count_rows(pieces), share, replace=False))
        # A tier's rows go together, so that each row group of their children is read once.
        for _ in judge.check(index.pick(pieces[0].tier, numbers)):
            pass
        size -= share
        stage.advance(share)
