"""Writes one part: cuts its rows into row groups, and takes its checksums on the way to disk."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from solver.model.key_runs import KeyRuns, RowsInRuns
from solver.model.rows import Rows
from solver.runtime.tuning import Tuning
from solver.store import columns, parquet
from solver.store.manifest import Part
from solver.store.pages import Numbers

Batch = list[Numbers]  # those of each column

_GROUP_ROWS = Tuning().group_rows


def write_part(
    path: Path, chunks: Iterable[Rows], schema: columns.Schema, group_rows: int = _GROUP_ROWS
) -> Part | None:
    """Writes rows that ascend by tier and key. If there are none, it leaves no file.

    It is for the caller to flush the file to disk.
    """
    tiers: Counter[int] = Counter()
    keys: list[int] = []
    encoder = parquet.Encoder(columns.columns_of(schema))
    with path.open("wb") as file:
        spans = _SpanWriter(file)
        for batch in _batches(chunks, group_rows, tiers):
            count = len(batch[0])
            spans.write(encoder.row_groups(batch, min(count, group_rows)))
            keys += batch[0].take([0, count - 1]).tolist()
        spans.write([encoder.footer()])
    if not keys:
        path.unlink()
        return None
    contents = [list(tier) for tier in tiers.items()], tiers.total(), keys[0], keys[-1]
    return Part(path.name, *contents, spans.size, spans.sha256.hexdigest(), spans.ends, spans.crcs)


class _SpanWriter:
    """Writes a file in spans, and keeps what the manifest says of its bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = 0
        self.sha256 = hashlib.sha256()
        self.ends: list[int] = []
        self.crcs: list[int] = []

    def write(self, spans: list[bytes]) -> None:
        for span in spans:
            self.size += len(span)
            self.ends.append(self.size)
            self.crcs.append(zlib.crc32(span))
        data = b"".join(spans)
        self._file.write(data)
        self.sha256.update(data)


def _batches(chunks: Iterable[Rows], group_rows: int, tiers: Counter[int]) -> Iterator[Batch]:
    """Whole row groups, valid until the next, and at last any shorter one. Counts tiers' rows."""
    held: list[Batch] = []
    count = 0
    for chunk in chunks:
        if not len(chunk.values):
            continue
        tiers[int(chunk.tier)] += len(chunk.values)
        count += len(chunk.values)
        keys = chunk.runs if isinstance(chunk, RowsInRuns) else chunk.keys
        details = () if chunk.details is None else chunk.details.T
        batch: Batch = [keys, chunk.values, chunk.remoteness, *details]
        if whole := count - count % group_rows:
            batch, held, count = _joined([*held, batch]), [], count - whole
            yield [numbers[:whole] for numbers in batch]
        if count:
            held.append([numbers[whole:].copy() for numbers in batch])
    if held:
        yield _joined(held)


def _joined(batches: list[Batch]) -> Batch:
    return batches[0] if len(batches) == 1 else list(map(_concatenate, zip(*batches, strict=True)))


def _concatenate(several: Any) -> Numbers:
    return (KeyRuns if isinstance(several[0], KeyRuns) else np).concatenate(several)
