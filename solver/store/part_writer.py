"""Writes one part: cuts its rows into row groups, and takes its checksums on the way to disk."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from solver.model.rows import Rows
from solver.runtime.tuning import Tuning
from solver.store import columns, parquet
from solver.store.files import sync
from solver.store.manifest import Part

Arrays = list[NDArray[Any]]  # one for each column

_BUFFER_BYTES = 1 << 18


def write_part(
    path: Path, chunks: Iterable[Rows], schema: columns.Schema, group_rows: int = Tuning.group_rows
) -> Part | None:
    """Writes rows that ascend by tier and key. If there are none, it leaves no file."""
    tiers: Counter[int] = Counter()
    keys: list[int] = []
    encoder = parquet.Encoder(columns.columns_of(schema))
    with path.open("wb", _BUFFER_BYTES) as file:
        spans = _SpanWriter(file)
        for groups in _groups(chunks, group_rows, tiers):
            for span in encoder.row_groups(groups):
                spans.write(span)
            keys += groups[0][0].item(0), groups[-1][0].item(-1)
        spans.write(encoder.footer())
    if not keys:
        path.unlink()
        return None
    sync(path)
    contents = [list(tier) for tier in tiers.items()], tiers.total(), keys[0], keys[-1]
    return Part(path.name, *contents, spans.size, spans.sha256.hexdigest(), spans.ends, spans.crcs)


class _SpanWriter:
    """Writes a file a span at a time, and keeps what the manifest says of its bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = 0
        self.sha256 = hashlib.sha256()
        self.ends: list[int] = []
        self.crcs: list[int] = []

    def write(self, span: bytes) -> None:
        self._file.write(span)
        self.size += len(span)
        self.sha256.update(span)
        self.ends.append(self.size)
        self.crcs.append(zlib.crc32(span))


def _groups(chunks: Iterable[Rows], group_rows: int, tiers: Counter[int]) -> Iterator[list[Arrays]]:
    """The row groups that each chunk completes, valid until the next. Counts each tier's rows."""
    held: list[Arrays] = []
    room = group_rows
    for chunk in chunks:
        arrays, count, taken = columns.split(chunk), len(chunk.keys), 0
        if count:
            tiers[int(chunk.tier)] += count
        groups = []
        while count - taken >= room:
            groups.append(_joined([*held, [array[taken : taken + room] for array in arrays]]))
            held, room, taken = [], group_rows, taken + room
        if groups:
            yield groups
        if taken < count:
            held.append([array[taken:].copy() for array in arrays])
            room -= count - taken
    if held:
        yield [_joined(held)]


def _joined(held: list[Arrays]) -> Arrays:
    return held[0] if len(held) == 1 else list(map(np.concatenate, zip(*held, strict=True)))
