"""Small tiers share a part. They wait until their neighbours are known, as waves have no order."""

import pickle
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import IO

from solver.model.rows import Piece, Rows


class SmallTiers:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._reading = file, threading.Lock()
        self._tiers: dict[int, Piece | None] = {}

    def keep(self, tier: int, pieces: list[Piece]) -> None:
        """Copies a tier's rows, so that they outlive their wave."""
        start, counts = self._file.tell(), []
        for piece in pieces:
            for rows in piece.load():
                counts.append(len(rows.keys))
                pickle.dump(replace(rows.select(slice(None)), census=rows.census), self._file)
        if any(counts):
            self._tiers[tier] = Piece(tier, sum(counts), partial(self._load, start, len(counts)))

    def divide_at(self, large_tier: int) -> None:
        self._tiers[large_tier] = None

    def merged(self, group_rows: int) -> Iterator[list[Piece]]:
        """Neighbours that fit in one row group and have no large tier among them."""
        some: list[Piece] = []
        rows = 0
        for _, piece in sorted(self._tiers.items()):
            if some and (piece is None or rows + piece.most_rows > group_rows):
                yield some
                some, rows = [], 0
            if piece is not None:
                some.append(piece)
                rows += piece.most_rows
        if some:
            yield some

    def _load(self, start: int, chunks: int) -> Iterator[Rows]:
        with self._reading:
            self._file.seek(start)
            return iter([pickle.load(self._file) for _ in range(chunks)])
