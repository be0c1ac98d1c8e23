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
from solver.store import columns, parquet
from solver.store.files import sync
from solver.store.manifest import Part

Arrays = list[NDArray[Any]]  # one for each column

#: A lookup decodes a whole row group, and each group adds to its part's footer.
GROUP_ROWS = 1 << 16
#: A part is the unit of writing side by side, and of resuming.
PART_ROWS = 1 << 23

_BUFFER_BYTES = 1 << 18


def write_part(path: Path, chunks: Iterable[Rows], schema: columns.Schema) -> Part | None:
    """Writes rows that ascend by tier and key. If there are none, it leaves no file."""
    tiers: Counter[int] = Counter()
    keys: list[int] = []
    encoder = parquet.Encoder(columns.columns_of(schema))
    with path.open("wb", _BUFFER_BYTES) as file:
        spans = _Spans(file)
        for groups in _groups(chunks, tiers):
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


class _Spans:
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


def _groups(chunks: Iterable[Rows], tiers: Counter[int]) -> Iterator[list[Arrays]]:
    """The row groups that each chunk completes, good until the next. Counts each tier's rows."""
    held: list[Arrays] = []
    room = GROUP_ROWS
    for chunk in chunks:
        arrays, count, taken = columns.split(chunk), len(chunk.keys), 0
        if count:
            tiers[int(chunk.tier)] += count
        groups = []
        while count - taken >= room:
            groups.append(_joined([*held, [array[taken : taken + room] for array in arrays]]))
            held, room, taken = [], GROUP_ROWS, taken + room
        if groups:
            yield groups
        if taken < count:
            held.append([array[taken:].copy() for array in arrays])
            room -= count - taken
    if held:
        yield [_joined(held)]


def _joined(runs: list[Arrays]) -> Arrays:
    return runs[0] if len(runs) == 1 else list(map(np.concatenate, zip(*runs, strict=True)))
