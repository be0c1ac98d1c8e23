"""Reads one Parquet part, and decodes no byte that has not matched the manifest's checksum.

Parquet's own checksums cover neither the footer nor the pages' headers.
"""

import bisect
import contextlib
import hashlib
import io
import mmap
import os
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from solver.model.rows import Rows
from solver.model.valuations.base import Valuation
from solver.store import columns
from solver.store.files import Damage, open_plain
from solver.store.manifest import Part

try:  # pyarrow.parquet exports these too, but first loads TLS and every cloud's file system
    from pyarrow._parquet import FileMetaData, ParquetReader
except ImportError:
    from pyarrow.parquet import FileMetaData, ParquetReader

_MOST_GROUP_ROWS = 1 << 20
_MOST_SPAN_BYTES = 64 << 20


class PartFile:
    """Safe on any thread. It keeps no file open, so a table can be replaced under it."""

    def __init__(self, folders: Sequence[Path], part: Part) -> None:
        self._folders, self.part = folders, part

    def check_size(self) -> None:
        with self._open():
            pass

    def check_whole(self) -> None:
        with self._open() as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.part.sha256:
                raise Damage(self.part.file, "does not match its checksum")

    @contextlib.contextmanager
    def _open(self) -> Iterator[io.BufferedReader]:
        with open_plain(self._folders, self.part.file) as file:
            if (size := os.fstat(file.fileno()).st_size) != self.part.bytes:
                raise Damage(self.part.file, f"has {size:,} bytes, not {self.part.bytes:,}")
            try:
                yield file
            except OSError as error:
                raise Damage(self.part.file, f"cannot be read ({error.strerror})") from None


class PartReader(PartFile):
    def __init__(self, folders: Sequence[Path], part: Part, valuation: Valuation) -> None:
        super().__init__(folders, part)
        self.groups, self._valuation = len(part.span_ends) - 1, valuation

    def group_rows(self, group: int) -> int:
        return int(self._footer.row_group(group).num_rows)

    def group_of(self, key: int) -> int:
        """The one row group that can hold a key."""
        return bisect.bisect_left(self.last_keys, key, hi=self.groups - 1)

    def read(self, group: int) -> Rows:
        """A row group. In a part of several tiers it holds them all, labelled as the first."""
        (rows,) = self.read_each([group])
        return rows

    def read_each(self, groups: Sequence[int]) -> Iterator[Rows]:
        """Opening a part takes nearly as long as decoding a row group, so these share it."""
        with self._decoding():
            file = mmap.mmap(-1, self.part.bytes)  # zeros, which take no memory, but for the spans
            for start, data in self._spans(groups):
                file[start : start + len(data)] = data
            reader = ParquetReader()
            reader.open(
                pa.BufferReader(pa.py_buffer(file)),
                metadata=self._footer,
                read_dictionary=["value"],
                pre_buffer=False,
                page_checksum_verification=True,
            )
            for group in groups:
                self._require_within_span(group)
                table = reader.read_row_group(group, use_threads=False)
                rows = columns.from_arrow(self.part.tiers[0][0], table, self._valuation)
                self._require_order(rows, group)
                yield rows

    def _require_within_span(self, group: int) -> None:
        stored = self._footer.row_group(group)
        if stored.num_rows > _MOST_GROUP_ROWS or stored.total_byte_size > _MOST_SPAN_BYTES:
            raise ValueError("a row group is too large")
        start, end = self.part.span_ends[group - 1] if group else 0, self.part.span_ends[group]
        for column in map(stored.column, range(stored.num_columns)):
            if column.file_path:
                raise ValueError("it refers to another file")
            first = min(column.dictionary_page_offset or end, column.data_page_offset)
            if not start <= first <= first + column.total_compressed_size <= end:
                raise ValueError("a column lies outside its row group")

    def _require_order(self, rows: Rows, group: int) -> None:
        """A search among keys that are out of order would miss some."""
        ascends = rows.keys[1:] > rows.keys[:-1]
        if len(self.part.tiers) > 1:
            ascends[np.cumsum([count for _, count in self.part.tiers[:-1]]) - 1] = True
        first, last = int(rows.keys[0]), int(rows.keys[-1])
        begins = first > self.last_keys[group - 1] if group else first == self.part.first_key
        if not (ascends.all() and begins and last == self.last_keys[group]):
            raise Damage(self.part.file, "has its keys out of order")

    @cached_property
    def last_keys(self) -> list[int]:
        """Of each row group."""
        with self._decoding():
            keys = (self._footer.row_group(group).column(0) for group in range(self.groups - 1))
            return [*(int(each.statistics.max_raw) for each in keys), self.part.last_key]

    @cached_property
    def _footer(self) -> FileMetaData:
        with self._decoding():
            ((_, data),) = self._spans([self.groups])
            reader = ParquetReader()
            reader.open(pa.BufferReader(b"PAR1" + data))
            footer = reader.metadata
        if (footer.num_rows, footer.num_row_groups) != (self.part.rows, self.groups) or (
            self.groups == 1 and footer.row_group(0).num_rows != self.part.rows
        ):
            raise Damage(self.part.file, "does not have the rows that the manifest lists")
        return footer

    def _spans(self, numbers: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """Where each span starts, and its bytes."""
        with self._open() as file:
            for number in numbers:
                start = file.seek(self.part.span_ends[number - 1] if number else 0)
                data = file.read(min(self.part.span_ends[number] - start, _MOST_SPAN_BYTES))
                if zlib.crc32(data) != self.part.span_crc32[number]:
                    raise Damage(self.part.file, "does not match its checksum")
                yield start, data

    @contextlib.contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (Damage, MemoryError):
            raise
        except Exception as error:  # checksums do not make a stranger's file well formed
            raise Damage(self.part.file, f"is not a valid part ({error})") from None
