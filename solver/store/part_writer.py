"""Writes one Parquet part. Every setting that decides a table's size and speed is here."""

import hashlib
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from solver.model.rows import Rows
from solver.model.valuations.base import Valuation
from solver.store import columns
from solver.store.columns import Schema
from solver.store.files import sync
from solver.store.manifest import Part

#: A lookup decodes a whole row group, and each group adds to its part's footer.
GROUP_ROWS = 1 << 16
#: A part is the unit of writing side by side, and of resuming.
PART_ROWS = 1 << 23

_BATCH_ROWS = 1 << 13  # a whole group at once would leave the cache
#: Remoteness would be smaller with a dictionary, but hashing it is the slowest step of a write.
_BY_DIFFERENCES = ("key", "remoteness")


def write_part(path: Path, chunks: Iterable[Rows], schema: Schema) -> Part | None:
    """Writes rows that ascend by tier and key. If there are none, it leaves no file."""
    tiers: Counter[int] = Counter()
    keys: list[int] = []
    fields = columns.arrow_schema(schema)
    with pa.OSFile(os.fsencode(path), "wb") as file, _writer(file, fields) as writer:
        for groups in _groups(chunks, schema.valuation, tiers):
            keys += int(groups.keys[0]), int(groups.keys[-1])
            writer.write_table(columns.to_arrow(groups, fields), row_group_size=GROUP_ROWS)
    if not keys:
        path.unlink()
        return None
    sync(path)
    return describe_part(path, [list(tier) for tier in tiers.items()], keys[0], keys[-1])


def _writer(file: pa.OSFile, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        use_dictionary=[name for name in schema.names if name not in _BY_DIFFERENCES],
        column_encoding=dict.fromkeys(_BY_DIFFERENCES, "DELTA_BINARY_PACKED"),
        write_statistics=["key"],
        write_page_checksum=True,
        write_batch_size=_BATCH_ROWS,
        max_rows_per_page=GROUP_ROWS,  # each page starts zstd afresh, which costs time and space
        store_schema=False,  # so that every reader sees `value` as plain text
    )


def _groups(chunks: Iterable[Rows], valuation: Valuation, tiers: Counter[int]) -> Iterator[Rows]:
    """Recuts chunks into runs of row groups, each good until the next. Counts each tier's rows."""
    group, held = valuation.blank(0, GROUP_ROWS), 0
    for chunk in chunks:
        taken = 0
        while left := len(chunk.keys) - taken:
            in_place = 0 if held else left - left % GROUP_ROWS
            count = in_place or min(left, GROUP_ROWS - held)
            some = chunk.select(slice(taken, taken + count))
            tiers[int(chunk.tier)] += count
            taken += count
            if in_place:
                yield some
                continue
            group.fill(slice(held, held + count), some)
            held = (held + count) % GROUP_ROWS
            if not held:
                yield group
    if held:
        yield group.select(slice(held))


def describe_part(path: Path, tiers: list[list[int]], first_key: int, last_key: int) -> Part:
    """The manifest's entry for a finished file."""
    with path.open("rb") as file:
        footer = pq.read_metadata(file)
        size = file.seek(0, 2)
        groups = map(footer.row_group, range(1, footer.num_row_groups))
        starts = [
            c.dictionary_page_offset or c.data_page_offset for c in (g.column(0) for g in groups)
        ]
        ends = [*starts, size - footer.serialized_size - len(b"sizePAR1"), size]
        file.seek(0)
        whole, crcs = hashlib.sha256(), []
        for end in ends:
            span = file.read(end - file.tell())
            whole.update(span)
            crcs.append(zlib.crc32(span))
    rows = footer.num_rows
    return Part(path.name, tiers, rows, first_key, last_key, size, whole.hexdigest(), ends, crcs)
